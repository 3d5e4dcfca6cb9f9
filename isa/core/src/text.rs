//! A buffer of assembly text, without the cost of `std::fmt`.

#[derive(Clone, Default, Debug)]
pub struct Text(pub String);

/// Something that prints into assembly text.
pub trait Print {
    fn print(self, text: &mut Text);
}

/// Appends each of its arguments to a [`Text`].
#[macro_export]
macro_rules! put {
    ($text:expr, $($part:expr),+ $(,)?) => {{
        $($crate::Print::print($part, &mut $text);)+
    }};
}

impl Print for &str {
    #[inline]
    fn print(self, text: &mut Text) {
        text.0.push_str(self);
    }
}

impl Print for char {
    #[inline]
    fn print(self, text: &mut Text) {
        text.0.push(self);
    }
}

macro_rules! print_integers {
    ($($integer:ty),*) => {$(
        impl Print for $integer {
            #[inline]
            fn print(self, text: &mut Text) {
                text.0.push_str(itoa::Buffer::new().format(self));
            }
        }
    )*};
}
print_integers!(u8, u16, u32, u64, usize, i32, i64);
