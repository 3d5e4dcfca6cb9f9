//! C's `printf`, for integers, characters, strings, pointers and doubles.

use crate::datum::Datum;
use crate::integer::signed;
use crate::memory::Memory;
use crate::stop::{Result, Stop};
use nilas_ir::Type;

/// The greatest width or precision.
const FIELD_LIMIT: i64 = 10_000;

/// What is left of a format and of its arguments.
struct Input<'a> {
    format: &'a [u8],
    arguments: std::slice::Iter<'a, Datum>,
}

/// What stands between a `%` and its conversion.
struct Field {
    flags: Vec<u8>,
    width: usize,
    precision: Option<usize>,
    ty: Type,
}

pub fn format(memory: &Memory, format: u64, arguments: &[Datum]) -> Result<Vec<u8>> {
    let format = memory.string(format, usize::MAX)?;
    let mut input = Input { format: &format, arguments: arguments.iter() };
    let mut text = Vec::new();
    loop {
        text.extend(input.take_while(|byte| byte != b'%'));
        if input.format.split_off_first().is_none() {
            return Ok(text);
        }
        let field = input.field()?;
        text.extend(match input.format.split_off_first().copied().unwrap_or_default() {
            b'%' => vec![b'%'],
            b'c' => field.pad("", &[input.argument()? as u8]),
            b's' => field
                .pad("", &memory.string(input.argument()? as u64, field.precision.unwrap_or(usize::MAX))?),
            b'p' => field.pad("0x", format!("{:x}", input.argument()?).as_bytes()),
            letter if b"diuoxX".contains(&letter) => field.integer(letter, input.argument()?),
            letter if b"efg".contains(&letter) => {
                field.float(letter, f64::from_bits(input.argument()? as u64))
            }
            letter => {
                return Err(Stop::unsupported(format!(
                    "the interpreter's `printf` has no `%{}`",
                    letter.escape_ascii()
                )));
            }
        });
    }
}

impl<'a> Input<'a> {
    fn take_while(&mut self, is_wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.format) =
            self.format.split_at(self.format.iter().take_while(|&&byte| is_wanted(byte)).count());
        taken
    }

    fn skip(&mut self, byte: u8) -> bool {
        self.format.first() == Some(&byte) && self.format.split_off_first().is_some()
    }

    fn argument(&mut self) -> Result<u128> {
        let argument =
            self.arguments.next().ok_or_else(|| Stop::undefined("`printf` has too few arguments"))?;
        argument.observe("an argument of `printf`")
    }

    fn number(&mut self) -> Result<i64> {
        let append =
            |number: i64, digit: &u8| number.saturating_mul(10).saturating_add((digit - b'0').into());
        let number = match self.skip(b'*') {
            true => (self.argument()? as i32).into(),
            false => self.take_while(|byte| byte.is_ascii_digit()).iter().fold(0, append),
        };
        if number.abs() > FIELD_LIMIT {
            return Err(Stop::unsupported(format!(
                "the interpreter's `printf` has no fields wider than {FIELD_LIMIT}"
            )));
        }
        Ok(number)
    }

    fn field(&mut self) -> Result<Field> {
        let mut flags = self.take_while(|byte| b"-+ #0".contains(&byte)).to_vec();
        let width = self.number()?;
        flags.extend((width < 0).then_some(b'-'));
        let precision = if self.skip(b'.') { usize::try_from(self.number()?).ok() } else { None };
        let ty = match self.take_while(|byte| b"hljzt".contains(&byte)) {
            b"" => Type::I32,
            b"h" => Type::I16,
            b"hh" => Type::I8,
            _ => Type::I64,
        };
        Ok(Field { flags, width: width.unsigned_abs() as usize, precision, ty })
    }
}

impl Field {
    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn pad(&self, prefix: &str, body: &[u8]) -> Vec<u8> {
        let (prefix, missing) = (prefix.as_bytes(), self.width.saturating_sub(prefix.len() + body.len()));
        let spaces = vec![b' '; missing];
        if self.has(b'-') { [prefix, body, &spaces].concat() } else { [&spaces, prefix, body].concat() }
    }

    /// How many digits fill the field, if it is to be padded with zeros.
    fn zero_width(&self, prefix: &str) -> usize {
        if self.has(b'0') && !self.has(b'-') { self.width.saturating_sub(prefix.len()) } else { 0 }
    }

    fn positive_sign(&self) -> &'static str {
        ["+", " "].into_iter().find(|sign| self.has(sign.as_bytes()[0])).unwrap_or("")
    }

    fn integer(&self, letter: u8, bits: u128) -> Vec<u8> {
        let (unsigned, number) = (bits & self.ty.mask(), signed(self.ty, bits));
        let base = |prefix| if self.has(b'#') && unsigned != 0 { prefix } else { "" };
        let (prefix, mut digits) = match letter {
            b'u' => ("", unsigned.to_string()),
            b'o' => ("", format!("{}{unsigned:o}", base("0"))),
            b'x' => (base("0x"), format!("{unsigned:x}")),
            b'X' => (base("0X"), format!("{unsigned:X}")),
            _ => (if number < 0 { "-" } else { self.positive_sign() }, number.unsigned_abs().to_string()),
        };
        if unsigned == 0 && self.precision == Some(0) {
            digits.clear();
        }
        let least = self.precision.unwrap_or(self.zero_width(prefix));
        self.pad(prefix, format!("{digits:0>least$}").as_bytes())
    }

    fn float(&self, letter: u8, number: f64) -> Vec<u8> {
        let sign = if number.is_sign_negative() { "-" } else { self.positive_sign() };
        let (size, precision) = (number.abs(), self.precision.unwrap_or(6));
        let digits = match letter {
            _ if !size.is_finite() => return self.pad(sign, if size.is_nan() { b"nan" } else { b"inf" }),
            b'f' => format!("{size:.precision$}"),
            b'e' => with_exponent(scientific(size, precision)),
            _ => self.shortest(size, precision.max(1)),
        };
        self.pad(sign, format!("{digits:0>least$}", least = self.zero_width(sign)).as_bytes())
    }

    /// The conversion `%g`.
    fn shortest(&self, size: f64, digits: usize) -> String {
        let trim = |text: String| match text.contains('.') && !self.has(b'#') {
            true => text.trim_end_matches('0').trim_end_matches('.').to_string(),
            false => text,
        };
        let (mantissa, exponent) = scientific(size, digits - 1);
        if (-4..digits as i32).contains(&exponent) {
            trim(format!("{size:.*}", (digits as i32 - 1 - exponent) as usize))
        } else {
            with_exponent((trim(mantissa), exponent))
        }
    }
}

fn scientific(size: f64, precision: usize) -> (String, i32) {
    let text = format!("{size:.precision$e}");
    let (mantissa, exponent) = text.split_once('e').expect("a finite number has an exponent");
    (mantissa.to_string(), exponent.parse().expect("an exponent is a number"))
}

fn with_exponent((mantissa, exponent): (String, i32)) -> String {
    format!("{mantissa}e{exponent:+03}")
}
