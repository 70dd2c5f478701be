# One Portent with its own volume. It needs the Secret `portent`, and your own name for the image; see docs/deploying.md.
apiVersion: v1
kind: Service
metadata:
  name: portent
  labels: {app.kubernetes.io/name: portent}
spec:
  selector: {app.kubernetes.io/name: portent}
  ports: [{name: http, port: 7470, targetPort: http}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: portent
spec:
  # A second replica would have streams of its own. To share them, see docs/cluster.md.
  replicas: 1
  serviceName: portent
  selector:
    matchLabels: {app.kubernetes.io/name: portent}
  template:
    metadata:
      labels: {app.kubernetes.io/name: portent}
    spec:
      # Otherwise the Service adds variables such as PORTENT_PORT, which look like settings.
      enableServiceLinks: false
      automountServiceAccountToken: false
      # A stop saves snapshots. A kill loses nothing, but makes the next start slower.
      terminationGracePeriodSeconds: 120
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        # This gives the volume and the tokens to that group.
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: portent
          image: portent:0.1.0
          env:
            - {name: PORTENT_LOG_FORMAT, value: json}
            - {name: PORTENT_TOKEN_FILE, value: /etc/portent/token}
            - {name: PORTENT_READ_TOKEN_FILE, value: /etc/portent/read-token}
          ports: [{name: http, containerPort: 7470}]
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, failureThreshold: 150}
          livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 5, failureThreshold: 6}
          readinessProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 5, timeoutSeconds: 5}
          resources:
            # The memory budget follows from the limit.
            requests: {cpu: 500m, memory: 2Gi}
            limits: {cpu: "2", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tokens, mountPath: /etc/portent, readOnly: true}
      volumes:
        - name: tokens
          secret: {secretName: portent, defaultMode: 0440}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 10Gi}}
