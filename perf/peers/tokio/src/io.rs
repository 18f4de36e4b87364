use crate::harness::{announce, compute_for, Arguments, Meter};
use crate::latency::{hog, start_load};
use std::future::Future;
use std::io::Result;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant, UNIX_EPOCH};
use tokio::io::{AsyncReadExt, AsyncSeekExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream, UdpSocket};

const SMALL_MESSAGE: usize = 64;

async fn serve<Session>(
    last_line: impl FnOnce() -> String + Send + 'static,
    handler: impl Fn(TcpStream) -> Session,
) where
    Session: Future<Output = Result<()>> + Send + 'static,
{
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let listener = socket.listen(4096).unwrap();
    announce(listener.local_addr().unwrap().port(), last_line);
    loop {
        let (peer, _) = listener.accept().await.unwrap();
        peer.set_nodelay(true).unwrap();
        tokio::spawn(handler(peer));
    }
}

async fn echo_stream(mut peer: TcpStream, bytes: usize) -> Result<()> {
    let mut buffer = vec![0; bytes];
    loop {
        match peer.read(&mut buffer).await? {
            0 => return Ok(()),
            got => peer.write_all(&buffer[..got]).await?,
        }
    }
}

pub async fn echo(given: Arguments) {
    let bytes = given.number("bytes");
    serve(String::new, |peer| echo_stream(peer, bytes)).await;
}

pub async fn accept() {
    serve(String::new, |mut peer| async move { peer.write_all(b"w").await }).await;
}

pub async fn skewed() {
    serve(String::new, |mut peer| async move {
        let mut request = [0; SMALL_MESSAGE];
        loop {
            peer.read_exact(&mut request).await?;
            let cost = u64::from_ne_bytes(request[..8].try_into().unwrap());
            compute_for(Duration::from_nanos(cost));
            peer.write_all(&request).await?;
        }
    })
    .await;
}

pub async fn granularity(given: Arguments) {
    static STEPS: AtomicUsize = AtomicUsize::new(0);
    static STATE: AtomicU64 = AtomicU64::new(1);
    let every = given.number("every");
    let start = Instant::now();
    tokio::spawn(async move {
        let mut state = STATE.load(Relaxed);
        loop {
            for _ in 0..every {
                state ^= state << 13;
                state ^= state >> 7;
                state ^= state << 17;
            }
            STATE.store(state, Relaxed);
            STEPS.store(STEPS.load(Relaxed) + every, Relaxed);
            tokio::task::yield_now().await;
        }
    });
    let last_line = move || {
        // Waiting for the job in hand keeps its time from being counted without its steps.
        let before = STEPS.load(Relaxed);
        while STEPS.load(Relaxed) == before {
            std::thread::sleep(Duration::from_micros(100));
        }
        assert_ne!(STATE.load(Relaxed), 0);
        format!("ns={}", start.elapsed().as_nanos() as f64 / STEPS.load(Relaxed) as f64)
    };
    serve(last_line, |peer| echo_stream(peer, SMALL_MESSAGE)).await;
}

pub async fn stuck_read(given: Arguments) {
    start_load(given);
    serve(String::new, |mut peer| async move {
        loop {
            peer.read_u8().await?;
            let stuck = tokio::spawn(hog(given));
            peer.read_u8().await?;
            let seen = UNIX_EPOCH.elapsed().unwrap().as_nanos() as i64;
            peer.write_all(&seen.to_ne_bytes()).await?;
            stuck.await?;
        }
    })
    .await;
}

pub async fn udp() {
    let socket = UdpSocket::bind("127.0.0.1:0").await.unwrap();
    announce(socket.local_addr().unwrap().port(), String::new);
    let mut buffer = [0; SMALL_MESSAGE];
    loop {
        let (got, sender) = socket.recv_from(&mut buffer).await.unwrap();
        socket.send_to(&buffer[..got], sender).await.unwrap();
    }
}

pub async fn file(given: Arguments) {
    let mut source = tokio::fs::File::open(given.text("path")).await.unwrap();
    let mut block = vec![0; given.number("bytes")];
    let blocks = given.number("ops");
    let mut timing = Meter::new(given, blocks);
    while timing.next() {
        source.rewind().await.unwrap();
        for _ in 0..blocks {
            source.read_exact(&mut block).await.unwrap();
            assert_eq!(block.last(), Some(&b'w'));
        }
    }
}
