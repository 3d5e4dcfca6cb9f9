//! Prints the figures of each program and back end, and their geometric means.

use super::measure::Usage;

#[derive(Clone, Copy)]
pub struct Figures {
    pub compile_seconds: f64,
    pub peak_megabytes: f64,
    pub run_seconds: f64,
    pub text_kilobytes: f64,
    /// Without `.text.unlikely`.
    pub hot_kilobytes: f64,
}

pub struct Report {
    /// Of the back ends. The first is the reference.
    labels: Vec<&'static str>,
    /// By program, then by back end.
    rows: Vec<Vec<Figures>>,
}

impl Figures {
    pub const UNMEASURED: Figures = Figures {
        compile_seconds: f64::INFINITY,
        peak_megabytes: 0.0,
        run_seconds: f64::INFINITY,
        text_kilobytes: 0.0,
        hot_kilobytes: 0.0,
    };

    pub fn add_compilation(&mut self, usage: &Usage) {
        self.compile_seconds = self.compile_seconds.min(usage.seconds);
        self.peak_megabytes = self.peak_megabytes.max(usage.peak_megabytes);
    }
}

impl Report {
    pub fn start(labels: Vec<&'static str>) -> Report {
        println!("program    back end   compile s  peak MB   run s  text KB  hot KB");
        Report { labels, rows: Vec::new() }
    }

    pub fn add(&mut self, name: &str, row: Vec<Figures>) {
        for (label, figures) in self.labels.iter().zip(&row) {
            let Figures { compile_seconds, peak_megabytes, run_seconds, text_kilobytes, hot_kilobytes } =
                figures;
            print!("{name:10} {label:9} {compile_seconds:10.3} {peak_megabytes:8.0} {run_seconds:7.3} ");
            println!("{text_kilobytes:8.0} {hot_kilobytes:7.0}");
        }
        self.rows.push(row);
    }

    pub fn finish(&self) {
        for (index, label) in self.labels.iter().enumerate().skip(1).filter(|_| !self.rows.is_empty()) {
            let ratios =
                |of: fn(&Figures) -> f64| self.rows.iter().map(move |row| of(&row[index]) / of(&row[0]));
            let mean = |of| (ratios(of).map(f64::ln).sum::<f64>() / self.rows.len() as f64).exp();
            println!(
                "{label} against {}, geomean: compile_speedup={:.1} memory={:.2} run_time={:.3} \
                 worst_run_time={:.3} size={:.2} hot_size={:.2}",
                self.labels[0],
                1.0 / mean(|figures| figures.compile_seconds),
                mean(|figures| figures.peak_megabytes),
                mean(|figures| figures.run_seconds),
                ratios(|figures| figures.run_seconds).fold(0.0, f64::max),
                mean(|figures| figures.text_kilobytes),
                mean(|figures| figures.hot_kilobytes),
            );
        }
    }
}
