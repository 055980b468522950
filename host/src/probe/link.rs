//! The host's side of a probe's line.

use std::io;
use std::path::Path;
use std::sync::Arc;

use tokio::io::{AsyncWriteExt, BufReader};
use tokio::sync::mpsc;

use super::wire::{self, Note, Order};
use crate::os::Process;
use crate::os::line::{self, Line};

#[derive(Debug)]
pub enum Sighting {
    /// With its process, if that is on this machine.
    Up(Option<Arc<Process>>),
    Said(Note),
    /// The operating system says that the process is gone. Nothing follows this.
    Ended,
}

/// Dropping the link closes the line, and the probe ends itself.
#[derive(Debug)]
pub struct Link(mpsc::UnboundedSender<Order>);

impl Link {
    /// Creates the line, and reports all that happens on it.
    pub fn open(address: &Path, report: impl Fn(Sighting) + Send + Sync + 'static) -> io::Result<Self> {
        let line = Line::create(address)?;
        let (orders, queue) = mpsc::unbounded_channel();
        tokio::spawn(attend(line, queue, report));
        Ok(Self(orders))
    }

    /// Send nothing before [`Sighting::Up`].
    pub fn send(&self, order: Order) {
        let _ = self.0.send(order);
    }
}

async fn attend(line: Line, mut orders: mpsc::UnboundedReceiver<Order>, report: impl Fn(Sighting)) {
    tokio::select! {
        _ = line.accept() => {}
        _ = orders.recv() => return,
    }
    let Line { up, mut down, caller } = line;
    let (mut up, mut partial) = (BufReader::new(up), Vec::new());
    tokio::select! {
        hello = wire::receive_async::<Note>(&mut up, &mut partial) => if hello != Some(Note::Hello) { return },
        _ = orders.recv() => return,
    }
    let Some(process) = caller.identify().map(Arc::new) else { return };
    report(Sighting::Up(Some(Arc::clone(&process))));

    let speak = async move {
        while let Some(order) = orders.recv().await {
            let _ = down.write_all(&wire::encode(&order)).await;
        }
    };
    let listen = async {
        while let Some(note) = wire::receive_async(&mut up, &mut partial).await {
            report(Sighting::Said(note));
        }
    };
    tokio::select! {
        () = process.ended() => {}
        // Once `speak` is over the line is closed, and the end of the process is all that is left to see.
        () = async {
            tokio::join!(speak, listen);
            std::future::pending::<()>().await;
        } => {}
    }
    partial.extend(up.buffer());
    partial.extend(line::last_words(up.get_mut()).await);
    let mut rest = &partial[..];
    while let Some(note) = wire::receive(&mut rest) {
        report(Sighting::Said(note));
    }
    report(Sighting::Ended);
}
