//! Comparisons of agents and of groups of runs, as text and as web pages.
//!
//! A page is one file that works offline. It draws itself from the JSON in it.

mod curves;
mod evaluation;
mod groups;
mod table;

pub use evaluation::{Observer, page};
pub use groups::{groups_page, groups_text};
pub use table::table;

/// The page with the sections that all have, and then these; `script` draws `data` in them.
fn assemble(sections: &str, script: &str, data: &serde_json::Value) -> String {
    let script = [include_str!("web/charts.js"), include_str!("web/curves.js"), script].concat();
    // Without `<`, nothing in a name can end the element that holds the data.
    let data = data.to_string().replace('<', "\\u003c");
    include_str!("web/page.html")
        .replace("/*STYLE*/", include_str!("web/page.css"))
        .replace("<!--SECTIONS-->", sections)
        .replace("/*SCRIPT*/", &script)
        .replace("/*DATA*/", &data)
}
