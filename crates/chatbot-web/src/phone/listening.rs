//! Opening and closing the phone's address.

use super::certificate::Certificate;
use crate::error::Error;
use chatbot_engine::CancellationToken;
use chatbot_http::{Listener, MOST_CONNECTIONS};
use parking_lot::Mutex;
use std::{
    net::{IpAddr, Ipv4Addr, SocketAddr},
    path::PathBuf,
};
use tokio::sync::mpsc;
use tokio_util::sync::DropGuard;

pub(crate) struct Phone {
    home: PathBuf,
    /// The server's own, which is as good as any on the network.
    usual_port: u16,
    opened: mpsc::UnboundedSender<OpenedListener>,
    door: Mutex<Option<(Door, DropGuard)>>,
}

/// For the server to run, until `stop`.
pub(crate) struct OpenedListener {
    pub listener: Listener,
    pub address: SocketAddr,
    pub stop: CancellationToken,
}

/// An address that is open.
#[derive(Clone)]
pub(crate) struct Door {
    pub url: String,
    pub fingerprint: String,
    pub authority: Vec<u8>,
}

impl Phone {
    pub fn new(home: PathBuf, usual_port: u16) -> (Self, mpsc::UnboundedReceiver<OpenedListener>) {
        let (opened, listeners) = mpsc::unbounded_channel();
        (Self { home, usual_port, opened, door: Mutex::default() }, listeners)
    }

    pub fn door(&self) -> Option<Door> {
        self.door.lock().as_ref().map(|(door, _)| door.clone())
    }

    /// At `address`, or else at this machine's on the local network. One that is open stays as it is.
    pub fn open(&self, address: Option<SocketAddr>) -> Result<Door, Error> {
        let mut open = self.door.lock();
        if let Some((door, _)) = &*open {
            return Ok(door.clone());
        }

        let bind = |address| Listener::bind(address, MOST_CONNECTIONS);
        let port = address.map_or(self.usual_port, |address| address.port());
        let given = address.map(|address| address.ip()).filter(|ip| !ip.is_unspecified());
        let wanted = SocketAddr::new(given.or_else(own_address).ok_or(Error::NoNetwork)?, port);
        let failed = |cause| Error::PhoneAddress(wanted, cause);
        // The server itself may listen on all addresses at that port.
        let listener = match bind(wanted) {
            Err(_) if address.is_none() => bind(SocketAddr::new(wanted.ip(), port.wrapping_add(1))),
            bound => bound,
        };
        let listener = listener.map_err(failed)?;
        let address = listener.address().map_err(failed)?;

        let certificate = Certificate::kept_in(&self.home, address.ip())?;
        let listener = listener.with_tls(certificate.server_config()?);
        let door = Door {
            url: format!("https://{address}"),
            fingerprint: certificate.fingerprint(),
            authority: certificate.authority(),
        };
        let stop = CancellationToken::new();
        // It fails only once the server has stopped.
        let _ = self.opened.send(OpenedListener { listener, address, stop: stop.clone() });
        *open = Some((door.clone(), stop.drop_guard()));
        Ok(door)
    }

    pub fn close(&self) {
        self.door.lock().take();
    }
}

fn own_address() -> Option<IpAddr> {
    let interfaces = if_addrs::get_if_addrs().ok()?.into_iter().filter(|one| one.is_oper_up());
    let addresses = interfaces.filter_map(|interface| match interface.ip() {
        IpAddr::V4(address) => Some(address),
        IpAddr::V6(_) => None,
    });
    likeliest_at_home(addresses).map(IpAddr::V4)
}

/// Never one that the internet can reach. Containers mostly have those that begin with 172.
fn likeliest_at_home(addresses: impl Iterator<Item = Ipv4Addr>) -> Option<Ipv4Addr> {
    let rank =
        |address: &Ipv4Addr| [192, 10, 172].iter().position(|first| *first == address.octets()[0]);
    addresses.filter(Ipv4Addr::is_private).min_by_key(rank)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_home_network_comes_before_containers_and_a_public_address_never_does() {
        let chosen =
            |addresses: &[[u8; 4]]| likeliest_at_home(addresses.iter().map(|one| (*one).into()));
        assert_eq!(chosen(&[[172, 17, 0, 1], [192, 168, 1, 5]]), Some([192, 168, 1, 5].into()));
        assert_eq!(chosen(&[[127, 0, 0, 1], [192, 0, 2, 7]]), None);
    }
}
