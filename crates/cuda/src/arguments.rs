//! How Rust values become kernel parameters.

use std::ffi::c_void;

use bytemuck::{NoUninit, Pod, Zeroable};
use nuggets_core::Array;

use crate::{Buffer, Cuda, Operands};

/// A pointer into the GPU's memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Address(pub(crate) u64);

impl Address {
    /// The null pointer.
    pub const NULL: Self = Self(0);

    /// The address `count` elements of `T` further on.
    #[must_use]
    pub fn offset<T>(self, count: usize) -> Self {
        Self(self.0 + (count * size_of::<T>()) as u64)
    }
}

/// A value that a kernel can take. Arrays and buffers become pointers, `None` null, and `usize` a `size_t`.
pub trait Argument {
    /// What the kernel receives.
    type Raw: NoUninit;
    /// Converts the value.
    fn raw(self) -> Self::Raw;
}

/// A `#[repr(C)]` struct that the kernel takes by value.
#[derive(Clone, Copy)]
pub struct ByValue<T: Pod>(pub T);

macro_rules! arguments {
    ($([$($generics:tt)*] $type:ty => $raw:ty, |$value:ident| $convert:expr;)*) => {$(
        impl<$($generics)*> Argument for $type {
            type Raw = $raw;

            fn raw(self) -> $raw {
                let $value = self;
                $convert
            }
        }
    )*};
}

arguments! {
    [] bool => bool, |value| value;
    [] f32 => f32, |value| value;
    [] f64 => f64, |value| value;
    [] i32 => i32, |value| value;
    [] u32 => u32, |value| value;
    [] u64 => u64, |value| value;
    [] usize => u64, |value| value as u64;
    [T: Pod] ByValue<T> => T, |value| value.0;
    [] Address => Address, |address| address;
    [T] &Buffer<T> => Address, |buffer| buffer.address;
    [T] &mut Buffer<T> => Address, |buffer| buffer.address;
    [T: Pod + Send + Sync] &Array<Cuda, T> => Address, |array| array.buffer().address;
    [T: Pod + Send + Sync] &mut Array<Cuda, T> => Address, |array| array.buffer().address;
    [] &Operands => Address, |operands| operands.bytes.address;
    [] &mut Operands => Address, |operands| operands.bytes.address;
    [A: Argument<Raw = Address>] Option<A> => Address, |option| option.map_or(Address::NULL, A::raw);
}

/// A tuple of [`Argument`]s.
pub trait Arguments {
    /// The size of each, as the kernel receives it.
    const SIZES: &[usize];
    /// Calls `launch` with a pointer to each.
    fn with_pointers<R>(self, launch: impl FnOnce(&mut [*mut c_void]) -> R) -> R;
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        tuples!(@one $first $($rest)*);
        tuples!($($rest)*);
    };
    (@one $($name:ident)*) => {
        impl<$($name: Argument),*> Arguments for ($($name,)*) {
            const SIZES: &[usize] = &[$(size_of::<$name::Raw>()),*];

            #[allow(non_snake_case)]
            fn with_pointers<R>(self, launch: impl FnOnce(&mut [*mut c_void]) -> R) -> R {
                let ($($name,)*) = self;
                $(let mut $name = $name.raw();)*
                launch(&mut [$((&raw mut $name).cast()),*])
            }
        }
    };
}

tuples!(A B C D E F G H I J K L);
