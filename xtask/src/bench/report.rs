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

/// One back end against the reference, as geometric means.
pub struct Standing<'a> {
    pub label: &'a str,
    pub compile_speedup: f64,
    pub run_time: f64,
}

pub struct Report {
    /// Of the back ends. The first is the reference.
    labels: Vec<String>,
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
    pub fn start(labels: Vec<String>) -> Report {
        println!("program    back end             compile s  peak MB   run s  text KB  hot KB");
        Report { labels, rows: Vec::new() }
    }

    pub fn add(&mut self, name: &str, row: Vec<Figures>) {
        for (label, figures) in self.labels.iter().zip(&row) {
            let Figures { compile_seconds, peak_megabytes, run_seconds, text_kilobytes, hot_kilobytes } =
                figures;
            print!("{name:10} {label:19} {compile_seconds:10.3} {peak_megabytes:8.0} {run_seconds:7.3} ");
            println!("{text_kilobytes:8.0} {hot_kilobytes:7.0}");
        }
        self.rows.push(row);
    }

    /// A back end's figure over the reference's, for each program.
    fn ratios(&self, back_end: usize, of: fn(&Figures) -> f64) -> impl Iterator<Item = f64> {
        self.rows.iter().map(move |row| of(&row[back_end]) / of(&row[0]))
    }

    fn mean(&self, back_end: usize, of: fn(&Figures) -> f64) -> f64 {
        (self.ratios(back_end, of).map(f64::ln).sum::<f64>() / self.rows.len() as f64).exp()
    }

    pub fn standings(&self) -> Vec<Standing<'_>> {
        let standing = |index: usize| Standing {
            label: &self.labels[index],
            compile_speedup: 1.0 / self.mean(index, |figures| figures.compile_seconds),
            run_time: self.mean(index, |figures| figures.run_seconds),
        };
        (0..self.labels.len()).map(standing).collect()
    }

    pub fn finish(&self) {
        let standings = self.standings().into_iter().enumerate().skip(1).filter(|_| !self.rows.is_empty());
        for (index, Standing { label, compile_speedup, run_time }) in standings {
            println!(
                "{label} against {}, geomean: compile_speedup={compile_speedup:.1} memory={:.2} \
                 run_time={run_time:.3} worst_run_time={:.3} size={:.2} hot_size={:.2}",
                self.labels[0],
                self.mean(index, |figures| figures.peak_megabytes),
                self.ratios(index, |figures| figures.run_seconds).fold(0.0, f64::max),
                self.mean(index, |figures| figures.text_kilobytes),
                self.mean(index, |figures| figures.hot_kilobytes),
            );
        }
    }
}
