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

/// At most eight ASCII characters. Printing them is one store, where a `str` takes a call that branches
/// on its length.
#[derive(Clone, Copy, Debug)]
pub struct Short(u64);

impl Short {
    pub const CAPACITY: usize = 8;

    pub const fn new(text: &str) -> Short {
        assert!(text.is_ascii());
        let mut bytes = [0; Short::CAPACITY];
        bytes.split_at_mut(text.len()).0.copy_from_slice(text.as_bytes());
        Short(u64::from_le_bytes(bytes))
    }

    pub const fn each<const COUNT: usize>(texts: &[&str; COUNT]) -> [Short; COUNT] {
        let (mut all, mut index) = ([Short(0); COUNT], 0);
        while index < COUNT {
            all[index] = Short::new(texts[index]);
            index += 1;
        }
        all
    }

    /// The digits of a number below 10⁸. It splits them all at once: into fours, pairs and ones.
    #[inline]
    fn digits(number: u64) -> Short {
        let fours = (number / 10_000) | ((number % 10_000) << 32);
        let hundreds = ((fours * 10_486) >> 20) & 0x7f_0000_007f;
        let pairs = hundreds | ((fours - hundreds * 100) << 16);
        let tens = ((pairs * 103) >> 10) & 0x000f_000f_000f_000f;
        let ones = tens | ((pairs - tens * 10) << 8);
        let leading_zeros = (ones | 1 << 56).trailing_zeros() & !7;
        Short((ones | u64::from_le_bytes([b'0'; 8])) >> leading_zeros)
    }
}

impl Print for Short {
    #[inline]
    fn print(self, text: &mut Text) {
        let ascii = self.0 & u64::from_le_bytes([0x7f; 8]);
        // SAFETY: it only appends ASCII, and takes some of that back, so the text stays UTF-8.
        let bytes = unsafe { text.0.as_mut_vec() };
        let end = bytes.len() + Short::CAPACITY - ascii.leading_zeros() as usize / 8;
        bytes.extend_from_slice(&ascii.to_le_bytes());
        bytes.truncate(end);
    }
}

#[inline(never)]
fn print_long(number: impl itoa::Integer, text: &mut Text) {
    text.0.push_str(itoa::Buffer::new().format(number));
}

macro_rules! print_integers {
    ($($integer:ty),*) => {$(
        impl Print for $integer {
            #[inline]
            fn print(self, text: &mut Text) {
                match self as u64 {
                    number @ ..100_000_000 => Short::digits(number).print(text),
                    _ => print_long(self, text),
                }
            }
        }
    )*};
}
print_integers!(u8, u16, u32, u64, usize, i32, i64);

#[test]
fn numbers_print_as_the_standard_library_prints_them() {
    let near_powers = (0..19).flat_map(|power| [-1, 0, 1].map(|step| 10i64.pow(power) + step));
    for number in (-20..20_000).chain((0..100_000_000).step_by(9973)).chain(near_powers) {
        let mut text = Text::default();
        put!(text, Short::new("12345678"), Short::new(""), number);
        assert_eq!(text.0, format!("12345678{number}"));
    }
}
