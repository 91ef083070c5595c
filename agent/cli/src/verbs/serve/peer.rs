//! Which user is at the other end of a loopback connection. Only Linux says; elsewhere there is no answer.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::net::{IpAddr, SocketAddr};

/// Inside a user namespace, every user from outside it shows as this one.
const NOBODY: u32 = 65534;
/// The tables are read a page at a time, and a row can be missed while other sockets come and go.
const READINGS: usize = 3;

/// The two ends of a connection.
#[derive(Debug, Clone, Copy)]
pub struct Peer {
    pub client: SocketAddr,
    pub server: SocketAddr,
}

impl Peer {
    /// The user who opened the client's socket.
    pub fn user(self) -> Option<u32> {
        if !self.client.ip().to_canonical().is_loopback() {
            return None;
        }
        // Java reaches an IPv4 address from an IPv6 socket.
        let tables = ["/proc/net/tcp", "/proc/net/tcp6"].repeat(READINGS).into_iter().flat_map(File::open);
        let mut rows = tables.flat_map(|table| BufReader::new(table).lines().map_while(Result::ok));
        rows.find_map(|row| self.user_in(&row)).filter(|&user| user != NOBODY)
    }

    fn user_in(self, row: &str) -> Option<u32> {
        let fields: Vec<&str> = row.split_whitespace().collect();
        let &[_, own, other, _, _, _, _, user, _, inode, ..] = &fields[..] else { return None };
        let is = |field, end: SocketAddr| address(field) == Some((end.ip().to_canonical(), end.port()));
        // A socket that its owner has closed has no inode, and is listed as root's.
        (is(own, self.client) && is(other, self.server) && inode != "0").then(|| user.parse().ok())?
    }
}

/// Such as `0100007F:17AC`. The address is printed as 32-bit words in the machine's byte order.
fn address(field: &str) -> Option<(IpAddr, u16)> {
    let (words, port) = field.split_once(':')?;
    let word = |at| Some(u32::from_str_radix(words.get(at..at + 8)?, 16).ok()?.to_ne_bytes());
    let bytes = (0..words.len()).step_by(8).map(word).collect::<Option<Vec<_>>>()?.concat();
    let ip = <[u8; 4]>::try_from(&*bytes).map(IpAddr::from).or(<[u8; 16]>::try_from(&*bytes).map(IpAddr::from));
    Some((ip.ok()?.to_canonical(), u16::from_str_radix(port, 16).ok()?))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn a_socket_has_a_user_only_while_it_is_open() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let (accepted, address) = listener.accept().unwrap();
        let peer = Peer { client: address, server: accepted.local_addr().unwrap() };
        assert_eq!(peer.user(), Some(crate::os::own_user()));
        drop(client);
        assert_eq!(peer.user(), None);
    }

    #[test]
    fn the_clients_row_is_found_in_either_table() {
        let peer = Peer { client: "127.0.0.1:4096".parse().unwrap(), server: "127.0.0.1:6060".parse().unwrap() };
        let row = |ip, ports: [&str; 2]| format!("0: {ip}:{} {ip}:{} 01 0:0 00:0 0 1000 0 77 1", ports[0], ports[1]);
        for ip in ["0100007F", "0000000000000000FFFF00000100007F"] {
            assert_eq!(peer.user_in(&row(ip, ["1000", "17AC"])), Some(1000));
            assert_eq!(peer.user_in(&row(ip, ["17AC", "1000"])), None, "the server's own end");
        }
    }
}
