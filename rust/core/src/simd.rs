//! Run-time choice of instruction set.
//!
//! A kernel is written once, as `#[inline(always)]` code on plain arrays. [`Backend::run`] compiles
//! it inside one thin wrapper for each instruction set, where the compiler vectorises it.

/// An instruction set that this CPU has. Only detection makes one, so running it is safe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Backend(Isa);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Isa {
    Avx512,
    Avx2,
    Neon,
    Portable,
}

impl Backend {
    /// Every backend that this CPU can run, fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        [Isa::Avx512, Isa::Avx2, Isa::Neon, Isa::Portable]
            .into_iter()
            .filter(|&isa| detected(isa))
            .map(Self)
    }

    pub fn best() -> Self {
        Self::available().next().unwrap_or(Self(Isa::Portable))
    }

    pub fn name(self) -> &'static str {
        match self.0 {
            Isa::Avx512 => "avx512",
            Isa::Avx2 => "avx2",
            Isa::Neon => "neon",
            Isa::Portable => "portable",
        }
    }

    /// Runs `body` compiled for this instruction set, which it receives as a constant.
    /// Mark the closure, and every hot function under it, `#[inline(always)]`.
    #[inline(always)]
    pub fn run<R>(self, body: impl FnOnce(Isa) -> R) -> R {
        // SAFETY: a `Backend` exists only for an instruction set that `detected` found.
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512 => unsafe { avx512(body) },
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2 => unsafe { avx2(body) },
            #[cfg(target_arch = "aarch64")]
            Isa::Neon => unsafe { neon(body) },
            _ => body(Isa::Portable),
        }
    }
}

fn detected(isa: Isa) -> bool {
    #[cfg(target_arch = "x86_64")]
    use std::arch::is_x86_feature_detected as has;
    match isa {
        #[cfg(target_arch = "x86_64")]
        Isa::Avx512 => {
            detected(Isa::Avx2)
                && has!("avx512bw")
                && has!("avx512dq")
                && has!("avx512vl")
                && has!("avx512vpopcntdq")
        }
        #[cfg(target_arch = "x86_64")]
        Isa::Avx2 => has!("avx2") && has!("fma") && has!("bmi1") && has!("bmi2") && has!("popcnt"),
        #[cfg(target_arch = "aarch64")]
        Isa::Neon => std::arch::is_aarch64_feature_detected!("neon"),
        other => other == Isa::Portable,
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512bw,avx512dq,avx512vl,avx512vpopcntdq,avx2,fma,bmi1,bmi2,popcnt")]
fn avx512<R>(body: impl FnOnce(Isa) -> R) -> R {
    body(Isa::Avx512)
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma,bmi1,bmi2,popcnt")]
fn avx2<R>(body: impl FnOnce(Isa) -> R) -> R {
    body(Isa::Avx2)
}

#[cfg(target_arch = "aarch64")]
#[target_feature(enable = "neon")]
fn neon<R>(body: impl FnOnce(Isa) -> R) -> R {
    body(Isa::Neon)
}
