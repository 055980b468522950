//! The few types of `wit/` that travel to a probe. The host generates its own with wasmtime.

macro_rules! twins {
    ($($name:ident $variants:tt)+) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        pub enum $name $variants
    )+};
}

pub mod contract {
    pub mod types {
        twins! {
            Channel { Stdout, Stderr }
            Signal { Hangup, Interrupt, Quit, Terminate, Kill, BrokenPipe, Crash, User, Stop, Resume }
            System { Linux }
        }

        impl Signal {
            pub const ALL: [Self; 10] = {
                use Signal::*;
                [Hangup, Interrupt, Quit, Terminate, Kill, BrokenPipe, Crash, User, Stop, Resume]
            };
        }
    }

    pub mod probes {
        twins! {
            Pace { Steady, FlatOut }
            Placement { SameGroup, NewGroup, NewSession, Orphan, Daemon }
            Reaction { CarryOn, CleanUp, Exit(u8) }
        }
    }

    pub mod scratch {
        twins! {
            Shape { Lines, OneLine, Frames, ThreeByte, FourByte }
        }
    }
}

/// The helper aborts at a panic, so no lock is ever spoilt.
pub fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
