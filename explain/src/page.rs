//! What the page's scripts are given, and the file that holds both. `page/data.js` declares the same types.

use crate::things::{Thing, ThingId};
use serde::Serialize;

const SCRIPTS: [&str; 6] = [
    include_str!("../page/data.js"),
    include_str!("../page/elements.js"),
    include_str!("../page/column.js"),
    include_str!("../page/graph.js"),
    include_str!("../page/panels.js"),
    include_str!("../page/main.js"),
];

#[derive(Serialize)]
pub(crate) struct Page {
    pub heading: Heading,
    pub things: Vec<Thing>,
    pub columns: Vec<Column>,
    pub graph: Vec<Node>,
    /// Each is a place, and then the rule's own lines.
    pub rules: Vec<&'static str>,
}

#[derive(Serialize)]
pub struct Heading {
    pub function: String,
    /// The target, the level and the like.
    pub settings: String,
}

/// A pass, as the top of its column shows it.
#[derive(Clone, Copy, Serialize)]
pub struct Stage {
    pub name: &'static str,
    pub about: &'static str,
}

#[derive(Serialize)]
pub(crate) struct Column {
    pub stage: Stage,
    /// They are written apart, and read only if the column is opened.
    #[serde(skip)]
    pub rows: Vec<Row>,
    pub blocks: Vec<Block>,
}

/// A handler of Mach, or a block of Code.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Block {
    pub thing: ThingId,
    /// Its handler, or the one from which an edge leads through it.
    pub handler: ThingId,
    pub frequency: f32,
    pub is_cold: bool,
    /// The header of its innermost loop.
    pub header: Option<ThingId>,
}

#[derive(Default, PartialEq, Serialize)]
pub(crate) struct Row {
    pub parts: Parts,
    pub kind: Kind,
    /// An index into the column's blocks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub block: Option<usize>,
    /// The line of the input that it comes from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// What it concerns without naming it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub about: Vec<ThingId>,
    /// Indices into the page's rules, the outermost first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<usize>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    /// Anything that does not run.
    #[default]
    Note,
    Head,
    Work,
    Call,
    Copy,
    Spill,
    Reload,
}

#[derive(Default, PartialEq, Serialize)]
pub(crate) struct Parts(Vec<Part>);

#[derive(PartialEq, Serialize)]
#[serde(untagged)]
enum Part {
    Text(String),
    Link(String, Vec<ThingId>),
}

/// A handler in the control-flow graph.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Node {
    pub block: Block,
    pub edges: Vec<Edge>,
    pub why_cold: Option<Parts>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Edge {
    /// An index into the graph.
    pub to: usize,
    pub frequency: f32,
    pub is_cold: bool,
}

impl Parts {
    pub fn text(&mut self, text: &str) -> &mut Parts {
        match self.0.last_mut() {
            _ if text.is_empty() => {}
            Some(Part::Text(last)) => last.push_str(text),
            _ => self.0.push(Part::Text(text.into())),
        }
        self
    }

    /// Text that stands for these things, if there are any.
    pub fn link(&mut self, text: &str, things: Vec<ThingId>) -> &mut Parts {
        if things.is_empty() {
            return self.text(text);
        }
        self.0.push(Part::Link(text.into(), things));
        self
    }

    /// Adds a line in which each word stands for what `meaning` gives.
    pub fn words(&mut self, mut line: &str, meaning: impl Fn(&str) -> Vec<ThingId>) {
        while let Some(start) = line.find(is_in_word) {
            let end = line[start..].find(|letter| !is_in_word(letter)).map_or(line.len(), |n| start + n);
            self.text(&line[..start]).link(&line[start..end], meaning(&line[start..end]));
            line = &line[end..];
        }
        self.text(line);
    }
}

pub(crate) fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || "_.%@".contains(letter)
}

impl Row {
    pub fn note(text: &str) -> Row {
        let mut row = Row::default();
        row.parts.text(text);
        row
    }
}

impl Page {
    pub fn to_html(&self) -> String {
        let (frame, style) = (include_str!("../page/page.html"), include_str!("../page/page.css"));
        let mut html = format!("{frame}<style>\n{style}</style>\n{}", data("page", self));
        let mut previous = None;
        for column in &self.columns {
            // A pass that changes nothing has no rows of its own.
            if previous.replace(&column.rows) != Some(&column.rows) {
                html += &data(&format!("rows-{}", column.stage.name), &column.rows);
            }
        }
        html + &format!("<script>\n'use strict';\n{}</script>\n", SCRIPTS.concat())
    }
}

fn data(id: &str, contents: &impl Serialize) -> String {
    // Only a string can have a `<`, and without one nothing can end the element.
    let json = serde_json::to_string(contents).expect("it has no maps").replace('<', "\\u003c");
    format!("<script id=\"{id}\" type=\"application/json\">{json}</script>\n")
}
