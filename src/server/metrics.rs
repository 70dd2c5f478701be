//! What the server counts, and the figures of each stream, which are gathered when they are scraped.

use super::limits::Bound;
use super::problem::{Code, Refusal};
use crate::input::Omissions;
use crate::mapping::Kind;
use crate::metrics::{counters, gauge, latencies, options, register};
use crate::streams::{StreamName, Summary};
use axum::http::StatusCode;
use axum::response::Response;
use prometheus::proto::MetricFamily;
use prometheus::{GaugeVec, Histogram, HistogramVec, IntCounter, IntCounterVec, IntGauge, Registry};
use std::cmp::Reverse;
use std::sync::OnceLock;
use std::time::Duration;
use strum::VariantArray;

pub struct Metrics {
    registry: Registry,
    requests: IntCounterVec,
    durations: HistogramVec,
    /// The series of successful writes, by route, so that each need not look them up.
    writes: [OnceLock<RouteSeries>; 3],
    refusals: IntCounterVec,
    hits: IntCounterVec,
    pub connections: IntGauge,
    pub bytes_in_flight: IntGauge,
}

struct RouteSeries {
    requests: IntCounter,
    durations: Histogram,
}

impl Metrics {
    pub fn new(registry: Registry) -> Self {
        #[cfg(target_os = "linux")]
        {
            let process = prometheus::process_collector::ProcessCollector::new(std::process::id() as i32, "portent");
            registry.register(Box::new(process)).expect("a metric is declared once in a registry");
        }
        let refusals = counters(
            &registry,
            "refusals_total",
            "Requests and socket writes refused, by the problem's code.",
            &["code"],
        );
        for code in Code::VARIANTS {
            refusals.with_label_values(&[<&str>::from(code)]);
        }
        let hits =
            counters(&registry, "limit_hits_total", "Times that a limit was reached, by its setting.", &["limit"]);
        for bound in Bound::VARIANTS {
            hits.with_label_values(&[bound.name()]);
        }
        Self {
            hits,
            writes: Default::default(),
            connections: gauge(&registry, "connections", "Open connections."),
            bytes_in_flight: gauge(&registry, "in_flight_bytes", "Bytes held for requests that are not yet answered."),
            requests: counters(&registry, "http_requests_total", "HTTP requests answered.", &["route", "status"]),
            durations: latencies(&registry, "http_request_duration_seconds", "Time until a reply began.", &["route"]),
            refusals,
            registry,
        }
    }

    pub fn count_request(&self, route: &str, response: &Response, duration: Duration) {
        self.requests.with_label_values(&[route, response.status().as_str()]).inc();
        self.durations.with_label_values(&[route]).observe(duration.as_secs_f64());
        if let Some(&refusal) = response.extensions().get::<Refusal>() {
            self.count_refusal(refusal);
            tracing::debug!(route, code = ?refusal.code, "refused");
        }
    }

    pub fn count_write(&self, kind: Kind, route: &str, response: &Response, duration: Duration) {
        if response.status() != StatusCode::OK {
            return self.count_request(route, response, duration);
        }
        let RouteSeries { requests, durations } = self.writes[kind as usize].get_or_init(|| RouteSeries {
            requests: self.requests.with_label_values(&[route, "200"]),
            durations: self.durations.with_label_values(&[route]),
        });
        requests.inc();
        durations.observe(duration.as_secs_f64());
    }

    pub fn count_refusal(&self, Refusal { code, limit }: Refusal) {
        self.refusals.with_label_values(&[<&str>::from(code)]).inc();
        limit.into_iter().for_each(|bound| self.count_hit(bound));
    }

    pub fn count_hit(&self, bound: Bound) {
        self.hits.with_label_values(&[bound.name()]).inc();
    }

    /// Counts the skipped records that were past a limit, as far as their reasons are kept.
    pub fn count_omissions(&self, omissions: &Omissions) {
        omissions.reasons.iter().filter_map(Bound::named_by).for_each(|bound| self.count_hit(bound));
    }

    /// Everything, with series of their own for the `reported` streams that have had the most observations.
    pub fn gather(&self, mut summaries: Vec<(StreamName, Summary)>, reported: usize) -> Vec<MetricFamily> {
        let scrape = Registry::new();
        let faulty = summaries.iter().filter(|(_, summary)| summary.fault.is_some()).count();
        let damaged = summaries.iter().filter(|(_, summary)| summary.damage.is_some()).count();
        let unreported = summaries.len().saturating_sub(reported);
        gauge(&scrape, "streams", "Streams that exist.").set(summaries.len() as i64);
        gauge(&scrape, "streams_faulty", "Streams that do not learn because of a fault or a damaged log.")
            .set(faulty as i64);
        gauge(&scrape, "streams_damaged", "Streams in whose history a check has found damage.").set(damaged as i64);
        gauge(&scrape, "streams_unreported", "Streams that have no series of their own.").set(unreported as i64);
        summaries.sort_by_key(|(_, summary)| Reverse(summary.seq));
        summaries.truncate(reported);
        report_streams(&scrape, &summaries);
        let mut families = self.registry.gather();
        families.extend(scrape.gather());
        families
    }
}

fn report_streams(scrape: &Registry, summaries: &[(StreamName, Summary)]) {
    let gauges = |name, help, labels: &[&str]| register(scrape, GaugeVec::new(options(name, help), labels));
    let observations =
        counters(scrape, "stream_observations_total", "Observations that a stream has had.", &["stream"]);
    let changes = counters(scrape, "stream_changes_total", "Times that a sensor opened or closed.", &["stream"]);
    let episodes = counters(scrape, "stream_episodes_total", "Vectors that completed an episode.", &["stream"]);
    let alerts = counters(scrape, "stream_alerts_total", "Alerts that a watch has raised.", &["stream", "watch"]);
    let accuracy =
        gauges("stream_accuracy_ratio", "Running share of percepts among the top predictions.", &["stream", "top"]);
    let surprise = gauges("stream_surprise", "Running mean surprise of a percept, in bits.", &["stream"]);
    let errors = gauges(
        "stream_projection_error",
        "Running mean error of projections, in standard deviations.",
        &["stream", "steps"],
    );
    let sizes = gauges("stream_remembered", "Things that a stream remembers, by kind.", &["stream", "kind"]);
    let forgotten = counters(
        scrape,
        "stream_forgotten_total",
        "Things forgotten to stay within a limit, by kind.",
        &["stream", "kind"],
    );
    for (name, summary) in summaries {
        let name = name.as_str();
        for (counters, count) in
            [(&observations, summary.seq), (&changes, summary.changes), (&episodes, summary.episodes)]
        {
            counters.with_label_values(&[name]).inc_by(count);
        }
        for (gauges, labels, value) in [
            (&accuracy, &[name, "1"][..], summary.accuracy.top1()),
            (&accuracy, &[name, "5"], summary.accuracy.top5()),
            (&surprise, &[name], summary.accuracy.surprise()),
        ] {
            if let Some(value) = value {
                gauges.with_label_values(labels).set(value);
            }
        }
        if summary.alerts.is_empty() {
            alerts.with_label_values(&[name, ""]);
        }
        for (watch, count) in &summary.alerts {
            alerts.with_label_values(&[name, watch]).inc_by(*count);
        }
        for (steps, error) in &summary.projection_errors {
            errors.with_label_values(&[name, &steps.to_string()]).set(*error);
        }
        for (kind, count) in &summary.sizes {
            sizes.with_label_values(&[name, kind]).set(*count as f64);
        }
        for (kind, count) in &summary.forgotten {
            forgotten.with_label_values(&[name, kind]).inc_by(*count as u64);
        }
    }
}
