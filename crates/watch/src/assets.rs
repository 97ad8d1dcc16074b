//! The page's files, which are compiled in. No request names a file on disk.

use axum::http::header::CONTENT_TYPE;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use lojfer_report::live::{STYLE, TIPS_SCRIPT};
use lojfer_rules::diagram::PIECES;

pub(crate) const INDEX: &str = "index.html";

macro_rules! scripts {
    ($($name:literal)*) => {
        [$((concat!($name, ".js"), include_str!(concat!("../page/", $name, ".js")))),*]
    };
}

/// Each file's name and text.
pub(crate) fn files() -> impl Iterator<Item = (&'static str, String)> {
    let scripts = scripts!(
        "address" "api" "board" "clock" "dom" "game" "inspect" "live" "main" "moves" "openings" "opponent" "overlay"
        "picker" "pieces" "play" "referee" "replays" "search" "section" "server" "site" "storage" "study" "table" "tree"
    );
    let others = [
        (INDEX, include_str!("../page/index.html").replace("<!-- pieces -->", PIECES)),
        ("page.css", [STYLE, include_str!("../page/page.css")].concat()),
        ("tips.js", TIPS_SCRIPT.to_owned()),
    ];
    scripts.into_iter().map(|(name, text)| (name, text.to_owned())).chain(others)
}

/// The scripts that only a static site has.
pub(crate) fn site_files() -> impl Iterator<Item = (&'static str, String)> {
    scripts!("worker" "offline").into_iter().map(|(name, text)| (name, text.to_owned()))
}

pub(crate) async fn file(uri: Uri) -> Response {
    let wanted = uri.path().strip_prefix('/').filter(|name| !name.is_empty()).unwrap_or(INDEX);
    let Some((name, text)) = files().find(|(name, _)| *name == wanted) else {
        return (StatusCode::NOT_FOUND, "there is no such page").into_response();
    };
    let kind = match name.rsplit('.').next() {
        Some("html") => "html",
        Some("css") => "css",
        _ => "javascript",
    };
    ([(CONTENT_TYPE, format!("text/{kind}; charset=utf-8"))], text).into_response()
}
