//! `portent health`: whether the service that the same settings would start is answering.

use super::client;
use super::config::{Flags, RawConfig, variables};
use anyhow::{Context, ensure};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(5);

pub fn run(flags: Flags) -> anyhow::Result<()> {
    let settings = RawConfig::load(&flags, variables())?;
    let mut address = settings.address()?;
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { IpAddr::from(Ipv4Addr::LOCALHOST) } else { Ipv6Addr::LOCALHOST.into() });
    }
    let url = format!("{}://{address}/healthz", if settings.has_tls() { "https" } else { "http" });
    // The certificate is for the name that others use, and nothing secret is sent or learned here.
    let tls = client::tls().disable_verification(true).build();
    let agent = client::agent().tls_config(tls).timeout_global(Some(PATIENCE)).build().new_agent();
    let status = agent.get(&url).call().with_context(|| format!("no answer from {url}"))?.status();
    ensure!(status.is_success(), "{url} answered {status}");
    Ok(super::output::print("ok")?)
}
