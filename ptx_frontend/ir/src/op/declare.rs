//! The macros that turn declarations into enums and their queries.

macro_rules! plain {
    ($($item:item)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        $item
    )*};
}

/// Each entry reads `Name(fields) => properties, typing rule;`, and a third part names the feature
/// of a whole operation. The rule sees the instruction's [`Signature`](super::Signature).
macro_rules! operations {
    ($(#[$about:meta])* pub enum $name:ident($signature:ident) {$(
        $(#[$doc:meta])*
        $op:ident $(($($field:ident: $ty:ty),*))? $({ $named:ident: $named_ty:ty })?
            => $properties:expr, $rule:expr $(, $feature:expr)?;
    )*}) => {
        plain! {
            $(#[$about])*
            pub enum $name {
                $($(#[$doc])* $op $(($($ty),*))? $({ $named: $named_ty })?,)*
            }
        }

        #[allow(unused_variables, reason = "each part of an entry may use any of its fields")]
        impl $name {
            #[inline]
            pub fn properties(self) -> $crate::Properties {
                match self {
                    $($name::$op $(($($field),*))? $({ $named })? => $properties,)*
                }
            }

            /// What a target must have to be given the operation. Most need nothing.
            #[inline]
            pub fn feature(self) -> $crate::Features {
                match self {
                    $($name::$op $(($($field),*))? $({ $named })? => {
                        $crate::Features::empty() $(| $feature)?
                    })*
                }
            }

            pub(crate) fn accepts(self, $signature: &$crate::op::Signature) -> bool {
                match self {
                    $($name::$op $(($($field),*))? $({ $named })? => $rule,)*
                }
            }
        }
    };
}
