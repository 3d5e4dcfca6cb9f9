//! Makes each rule record that it fired, under the including crate's feature `rule-coverage`.

const GATE: &str = "#[cfg(feature = \"rule-coverage\")]";

/// Replaces the comment that ISLE writes before each rule's result.
pub fn instrument(code: &str) -> String {
    let mut places: Vec<String> = Vec::new();
    let mut output = String::new();
    for line in code.lines() {
        output += line;
        output.push('\n');
        let Some(place) = rule_place(line) else { continue };
        let index = places.iter().position(|known| *known == place).unwrap_or_else(|| {
            places.push(place);
            places.len() - 1
        });
        output += &format!("{GATE} FIRED[{index}].store(true, std::sync::atomic::Ordering::Relaxed);\n");
    }
    let count = places.len();
    output
        + &format!(
            "{GATE} static FIRED: [std::sync::atomic::AtomicBool; {count}] =
                 [const {{ std::sync::atomic::AtomicBool::new(false) }}; {count}];
             /// Starts the record anew.
             {GATE} pub fn forget_rule_coverage() {{
                 FIRED.iter().for_each(|fired| fired.store(false, std::sync::atomic::Ordering::Relaxed));
             }}
             /// Each rule's `file:line`, and whether it has fired in this process.
             {GATE} pub fn rule_coverage() -> Vec<(&'static str, bool)> {{
                 let fired = FIRED.iter().map(|fired| fired.load(std::sync::atomic::Ordering::Relaxed));
                 {places:?}.into_iter().zip(fired).collect()
             }}\n"
        )
}

pub fn rule_place(line: &str) -> Option<String> {
    let (file, number) = line.trim().strip_prefix("// Rule at ")?.strip_suffix('.')?.split_once(" line ")?;
    // ISLE counts lines from 0.
    Some(format!("{file}:{}", number.parse::<u32>().ok()? + 1))
}
