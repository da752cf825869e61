use std::io;

use tokio::signal::unix::{Signal, SignalKind, signal};

/// The signals that would end this process and leave its agents running.
pub struct StopSignals([(SignalKind, Signal); 4]);

impl StopSignals {
    pub fn listen() -> io::Result<Self> {
        let listen = |kind| io::Result::Ok((kind, signal(kind)?));
        Ok(Self([
            listen(SignalKind::interrupt())?,
            listen(SignalKind::terminate())?,
            listen(SignalKind::hangup())?,
            listen(SignalKind::quit())?,
        ]))
    }

    pub async fn recv(&mut self) -> SignalKind {
        std::future::poll_fn(|context| {
            let mut signals = self.0.iter_mut();
            let raised = signals
                .find_map(|(kind, signal)| signal.poll_recv(context).is_ready().then_some(*kind));
            raised.map_or(std::task::Poll::Pending, std::task::Poll::Ready)
        })
        .await
    }
}
