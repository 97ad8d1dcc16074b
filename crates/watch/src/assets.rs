//! The page's files, which are compiled in. No request names a file on disk.

use axum::http::header::CONTENT_TYPE;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use lojfer_report::live::{STYLE, TIPS_SCRIPT};
use lojfer_rules::diagram::PIECES;

const PAGE: &str = include_str!("../page/index.html");

fn script(path: &str) -> Option<&'static str> {
    Some(match path {
        "/api.js" => include_str!("../page/api.js"),
        "/board.js" => include_str!("../page/board.js"),
        "/clock.js" => include_str!("../page/clock.js"),
        "/dom.js" => include_str!("../page/dom.js"),
        "/inspect.js" => include_str!("../page/inspect.js"),
        "/live.js" => include_str!("../page/live.js"),
        "/main.js" => include_str!("../page/main.js"),
        "/openings.js" => include_str!("../page/openings.js"),
        "/picker.js" => include_str!("../page/picker.js"),
        "/play.js" => include_str!("../page/play.js"),
        "/replays.js" => include_str!("../page/replays.js"),
        "/search.js" => include_str!("../page/search.js"),
        "/tips.js" => TIPS_SCRIPT,
        _ => return None,
    })
}

pub(crate) async fn file(uri: Uri) -> Response {
    let (kind, text) = match (uri.path(), script(uri.path())) {
        ("/", _) => ("html", PAGE.replace("<!-- pieces -->", PIECES)),
        ("/page.css", _) => ("css", [STYLE, include_str!("../page/page.css")].concat()),
        (_, Some(script)) => ("javascript", script.to_owned()),
        (_, None) => return (StatusCode::NOT_FOUND, "there is no such page").into_response(),
    };
    ([(CONTENT_TYPE, format!("text/{kind}; charset=utf-8"))], text).into_response()
}
