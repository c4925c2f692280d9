//! Run-time choice of instruction set.
//!
//! A kernel is written once, as `#[inline(always)]` code, and compiled inside one thin wrapper for
//! each instruction set. [`Backend::run`] serves plain loops, which the compiler vectorises itself.
//! [`vectorized!`] serves kernels that are generic over [`Simd`], which has each set's own registers.

mod doubles;
mod real;
mod registers;

use std::sync::LazyLock;

pub(crate) use doubles::Doubles;
pub use real::Real;
pub(crate) use real::add_rows;
pub(crate) use registers::Simd;

use crate::error::{Error, Result};

/// An instruction set that this CPU has. Only detection makes one, so running it is safe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Backend(Isa);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Isa {
    Avx512,
    Avx2,
    Neon,
    Scalar,
}

/// Widest first.
const SETS: [(Isa, &str); 4] = [
    (Isa::Avx512, "avx512"),
    (Isa::Avx2, "avx2"),
    (Isa::Neon, "neon"),
    (Isa::Scalar, "scalar"),
];

static CAP: LazyLock<String> = LazyLock::new(|| {
    let word = std::env::var_os("SNPCORE_SIMD").unwrap_or_default();
    word.to_string_lossy().into_owned()
});

impl Backend {
    /// Every backend that this CPU can run, fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        Self::among(&SETS)
    }

    fn among(sets: &[(Isa, &str)]) -> impl Iterator<Item = Self> {
        sets.iter().map(|set| Self(set.0)).filter(|b| detected(b.0))
    }

    /// The fastest backend that is no wider than the one named, in any letter case. No name is no cap.
    pub fn capped(name: &str) -> Result<Self> {
        let name = name.trim();
        let named = |set: &(Isa, &str)| name.is_empty() || set.1.eq_ignore_ascii_case(name);
        let widest = SETS.iter().position(named).ok_or_else(|| {
            Error::Input(format!(
                "SNPCORE_SIMD is {name:?}; set it to scalar, avx2, avx512 or neon, or unset it"
            ))
        })?;
        let fastest = Self::among(&SETS[widest..]).next();
        Ok(fastest.unwrap_or(Self(Isa::Scalar)))
    }

    /// The fastest backend that `SNPCORE_SIMD` allows, or an error if that names none.
    pub fn chosen() -> Result<Self> {
        Self::capped(&CAP)
    }

    /// [`Self::chosen`], for code whose caller has reported a wrong name.
    pub fn best() -> Self {
        Self::chosen().unwrap_or(Self(Isa::Scalar))
    }

    pub fn name(self) -> &'static str {
        SETS[self.0 as usize].1
    }

    /// Runs `body` compiled for this instruction set, which it receives as a constant.
    /// Mark the closure, and every hot function under it, `#[inline(always)]`.
    #[inline(always)]
    pub(crate) fn run<R>(self, body: impl FnOnce(Isa) -> R) -> R {
        vectorized!(self, |simd| body(simd.isa()))
    }

    #[inline(always)]
    pub(crate) fn proof(self) -> Proof {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512 => Proof::Avx512(Avx512(())),
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2 => Proof::Avx2(Avx2(())),
            #[cfg(target_arch = "aarch64")]
            Isa::Neon => Proof::Neon(Neon(())),
            _ => Proof::Scalar(Scalar(())),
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
                && has!("avx512vnni")
                && has!("avx512vpopcntdq")
        }
        #[cfg(target_arch = "x86_64")]
        Isa::Avx2 => has!("avx2") && has!("fma") && has!("bmi1") && has!("bmi2") && has!("popcnt"),
        #[cfg(target_arch = "aarch64")]
        Isa::Neon => std::arch::is_aarch64_feature_detected!("neon"),
        other => other == Isa::Scalar,
    }
}

/// Declares, for each instruction set, a type whose values prove that the CPU has it.
macro_rules! proofs {
    ($($(#[$only:meta])? $name:ident $($features:literal)?;)*) => {
        pub(crate) enum Proof {
            $($(#[$only])? $name($name),)*
        }

        $(
            $(#[$only])?
            #[derive(Clone, Copy)]
            pub(crate) struct $name(());

            $(#[$only])?
            impl $name {
                #[inline(always)]
                fn isa(self) -> Isa {
                    Isa::$name
                }

                #[inline(always)]
                fn enter<R>(self, body: impl FnOnce() -> R) -> R {
                    $(#[target_feature(enable = $features)])?
                    unsafe fn compiled<R>(body: impl FnOnce() -> R) -> R {
                        body()
                    }
                    // SAFETY: `self` exists only where `detected` found these features.
                    unsafe { compiled(body) }
                }
            }
        )*
    };
}

proofs! {
    #[cfg(target_arch = "x86_64")]
    Avx512 "avx512bw,avx512dq,avx512vl,avx512vnni,avx512vpopcntdq,avx2,fma,bmi1,bmi2,popcnt";
    #[cfg(target_arch = "x86_64")]
    Avx2 "avx2,fma,bmi1,bmi2,popcnt";
    #[cfg(target_arch = "aarch64")]
    Neon "neon";
    Scalar;
}

impl Scalar {
    /// Plain code needs no proof.
    pub const ANYWHERE: Self = Self(());
}

/// `vectorized!(backend, |simd| body)` compiles `body` once for each [`Simd`], and runs the backend's.
macro_rules! vectorized {
    ($backend:expr, |$simd:ident| $body:expr) => {{
        use $crate::simd::{Proof, Simd};
        match $backend.proof() {
            #[cfg(target_arch = "x86_64")]
            Proof::Avx512($simd) => Simd::run(
                $simd,
                #[inline(always)]
                || $body,
            ),
            #[cfg(target_arch = "x86_64")]
            Proof::Avx2($simd) => Simd::run(
                $simd,
                #[inline(always)]
                || $body,
            ),
            #[cfg(target_arch = "aarch64")]
            Proof::Neon($simd) => Simd::run(
                $simd,
                #[inline(always)]
                || $body,
            ),
            Proof::Scalar($simd) => Simd::run(
                $simd,
                #[inline(always)]
                || $body,
            ),
        }
    }};
}
pub(crate) use vectorized;

/// Like `std::array::from_fn`, which is not always inlined and then loses the instruction set.
#[inline(always)]
pub(crate) fn each<T: Copy, const N: usize>(value: impl Fn(usize) -> T) -> [T; N] {
    let mut values = [value(0); N];
    for (at, slot) in values.iter_mut().enumerate().skip(1) {
        *slot = value(at);
    }
    values
}
