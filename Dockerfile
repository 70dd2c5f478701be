# Any Debian image with Cargo, a C compiler and CA roots will do. Only the files named below leave it.
ARG RUST_IMAGE=rust:1.95-slim-bookworm

FROM ${RUST_IMAGE} AS build
ARG PROFILE=dist
WORKDIR /source
COPY . .
# The build's own files go in the same step, as a layer of them is slow to store.
RUN cargo install --locked --path . --profile "$PROFILE" --root /usr/local && rm -r target
# The program, the C libraries that it loads, and the roots for TLS to NATS.
RUN strip /usr/local/bin/portent \
 && mkdir -p /image/usr/share/doc/portent \
 && install -d -o 65532 -g 65532 -m 700 /image/data \
 && cp --parents --dereference --target-directory /image /usr/local/bin/portent /etc/ssl/certs/ca-certificates.crt \
      $(ldd /usr/local/bin/portent | grep -o '/[^ ]*') /usr/share/doc/libc6/copyright /usr/share/doc/libgcc-s1/copyright \
 && cp LICENSE-* /image/usr/share/doc/portent

FROM scratch
LABEL org.opencontainers.image.title="Portent" org.opencontainers.image.licenses="MIT OR Apache-2.0"
COPY --from=build /image /
# On this address it refuses to start without a token. All that it writes goes to the volume.
ENV PORTENT_LISTEN=0.0.0.0:7470 PORTENT_DATA_DIR=/data TMPDIR=/data
USER 65532:65532
VOLUME /data
EXPOSE 7470
HEALTHCHECK --interval=10s --timeout=10s --start-period=5m CMD ["/usr/local/bin/portent", "health"]
ENTRYPOINT ["/usr/local/bin/portent"]
CMD ["serve"]
