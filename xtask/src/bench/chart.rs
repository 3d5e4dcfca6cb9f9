//! Draws each back end as a point: compile time across, on a logarithmic scale, and run time up.

use super::report::Standing;
use std::fmt::Write;

const LEFT: f64 = 70.0;
const RIGHT: f64 = 620.0;
const TOP: f64 = 20.0;
const BOTTOM: f64 = 280.0;
const SPEEDUPS: [f64; 6] = [50.0, 20.0, 10.0, 5.0, 2.0, 1.0];
const RUN_TIMES: [f64; 6] = [0.8, 1.0, 1.2, 1.4, 1.6, 1.8];

fn across(speedup: f64) -> f64 {
    RIGHT - (RIGHT - LEFT) * (speedup * 1.5).ln() / 100f64.ln()
}

fn up(run_time: f64) -> f64 {
    BOTTOM - (BOTTOM - TOP) * (run_time - 0.8) / 1.1
}

/// The first standing is the reference.
pub fn draw(standings: &[Standing]) -> String {
    let mut shapes = Shapes::default();
    for speedup in SPEEDUPS {
        let x = across(speedup);
        shapes.line(format!("M{x:.0} {TOP}V{BOTTOM}"));
        shapes.text(x, BOTTOM + 18.0, &if speedup > 1.0 { format!("1/{speedup}") } else { "1".into() });
    }
    for run_time in RUN_TIMES {
        shapes.line(format!("M{LEFT} {:.0}H{RIGHT}", up(run_time)));
        shapes.text(LEFT - 18.0, up(run_time) + 4.0, &format!("{run_time:.1}"));
    }
    let reference = standings[0].label;
    shapes.text((LEFT + RIGHT) / 2.0, BOTTOM + 42.0, &format!("compile time, against {reference}"));
    shapes.0 += r#"<text transform="translate(22 150)rotate(-90)">run time</text>"#;
    for (index, Standing { label, compile_speedup, run_time }) in standings.iter().enumerate() {
        let (x, y) = (across(*compile_speedup), up(*run_time));
        let colour = if label.starts_with("nilas") { "#0969da" } else { "#6e7781" };
        _ = writeln!(shapes.0, r#"<circle cx="{x:.0}" cy="{y:.0}" r="6" fill="{colour}"/>"#);
        // Neighbours take turns above and below, to keep their names apart.
        shapes.text(x, if index % 2 == 0 { y + 22.0 } else { y - 12.0 }, label);
    }
    let frame =
        r#"viewBox="0 0 640 335" width="640" font-family="sans-serif" font-size="13" text-anchor="middle""#;
    let paper = r#"<rect width="640" height="335" fill="white"/>"#;
    format!("<svg xmlns=\"http://www.w3.org/2000/svg\" {frame}>\n{paper}\n{}</svg>\n", shapes.0)
}

#[derive(Default)]
struct Shapes(String);

impl Shapes {
    fn line(&mut self, path: String) {
        _ = writeln!(self.0, r##"<path d="{path}" stroke="#d8dee4"/>"##);
    }

    fn text(&mut self, x: f64, y: f64, text: &str) {
        let text = text.replace('&', "&amp;").replace('<', "&lt;");
        _ = writeln!(self.0, r#"<text x="{x:.0}" y="{y:.0}">{text}</text>"#);
    }
}
