//! A static site that plays one network in the browser. `page/site.js` reads what is written here.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail};
use flate2::Compression;
use flate2::write::GzEncoder;
use lojfer_engine::MEASURED_NETWORK;
use lojfer_eval::NetworkFile;
use lojfer_models::Source;
use lojfer_search::Searches;
use lojfer_sparse::SparseNetwork;
use lojfer_store::directory::{RUN, SITE};
use lojfer_store::identity::digest;
use lojfer_store::layout::{LATEST, NETWORKS};
use lojfer_store::{At, Directory, publish, remove_file};
use serde_json::{Value, json};

use crate::folder::Run;
use crate::{assets, networks, progress};

const VERSION: u32 = 1;
const MANIFEST: &str = "site.json";
const DATA: &str = "data";
/// Some hosts unpack a `.gz` file on its way, and others do not.
const PACKED_EXTENSION: &str = "bin";
/// The modules without and with relaxed SIMD, as `crates/page/build-modules` names them.
const MODULES: [(&str, &str); 2] = [("plain", "lojfer.wasm"), ("relaxed", "lojfer-relaxed.wasm")];
/// The checkpoints before the shared one are those nearest to these shares of its generation, as strength grows with
/// the logarithm of training.
const EARLIER_SHARES: [f64; 3] = [0.0, 1.0 / 16.0, 1.0 / 4.0];
/// A static host sends no policy, so the page carries its own.
const HEAD: &str = r#"<meta name="static-site"><meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; worker-src 'self' blob:; connect-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'">"#;

/// A site that has been written.
pub struct Shared {
    /// The generations that it plays, if it is of a run.
    pub generations: Vec<u64>,
    /// The size of all its files.
    pub bytes: usize,
    /// What could not be read of the run, and is left out.
    pub problems: Vec<String>,
}

/// The site's files by their paths. All are made before any is written.
#[derive(Default)]
struct Files(BTreeMap<String, Vec<u8>>);

impl Files {
    /// Packs a large file, as a host need not, and returns its path. That follows its content, so it can be cached.
    fn add_packed(&mut self, bytes: &[u8]) -> Result<String> {
        let mut packer = GzEncoder::new(Vec::new(), Compression::default());
        packer.write_all(bytes)?;
        let path = format!("{DATA}/{}.{PACKED_EXTENSION}", digest(bytes));
        self.0.insert(path.clone(), packer.finish()?);
        Ok(path)
    }

    /// The manifest comes last, so that the site stays whole throughout.
    fn write(&self, manifest: &str, out: &Path) -> Result<()> {
        let _directory = Directory::open(out, SITE)?;
        for (path, bytes) in &self.0 {
            publish(&out.join(path), bytes)?;
        }
        publish(&out.join(MANIFEST), manifest.as_bytes())?;
        for entry in fs::read_dir(out.join(DATA)).at(out)?.flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let is_ours = name.split_once('.').is_some_and(|(stem, extension)| {
                extension == PACKED_EXTENSION
                    && stem.len() == digest("").len()
                    && stem.chars().all(|c| c.is_ascii_hexdigit())
            });
            if is_ours && !self.0.contains_key(&format!("{DATA}/{name}")) {
                remove_file(&entry.path()).at(&entry.path())?;
            }
        }
        Ok(())
    }
}

/// A network that the browser's engine can play.
fn playable(source: &Source) -> Result<NetworkFile> {
    let file = source.network()?;
    if file.architecture() != "sparse" {
        bail!(
            "it is a `{}` network, and a browser plays only sparse ones: the others need libtorch or ONNX",
            file.architecture()
        );
    }
    SparseNetwork::new(&file)?;
    Ok(file)
}

/// The run and the generation of a network that is a run's newest, or one of its checkpoints.
fn checkpoint_of(source: &Source) -> Option<(Run, u64)> {
    let path = source.file()?;
    let folder = std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?;
    let (root, generation) = if path.ends_with(LATEST) {
        (folder.as_path(), *NETWORKS.generations(&folder).ok()?.last()?)
    } else {
        let root = folder.parent().filter(|_| folder.ends_with(NETWORKS.folder))?;
        (root, path.file_stem()?.to_str()?.parse().ok()?)
    };
    let run = Run::new(&root.file_name()?.to_string_lossy(), root.to_owned());
    RUN.is_at(root).ok()?.then_some((run, generation))
}

fn earlier_generations(kept: &[u64], generation: u64) -> Vec<u64> {
    let nearest = |share: &f64| {
        let wanted = (share * generation as f64).round() as u64;
        kept.iter().copied().filter(|&own| own < generation).min_by_key(|own| own.abs_diff(wanted))
    };
    let mut earlier: Vec<u64> = EARLIER_SHARES.iter().filter_map(nearest).collect();
    earlier.dedup();
    earlier
}

/// Adds a run's curves and some earlier checkpoints. No path of this machine may get into the site.
fn add_run(manifest: &mut Value, files: &mut Files, run: &Run, name: &str, generation: u64) -> Result<Shared> {
    let mut progress = progress::of_run(run);
    let mut problems: Vec<String> = serde_json::from_value(std::mem::replace(&mut progress["problems"], json!([])))?;
    progress["state"] = "shared".into();
    progress["seconds_left"] = Value::Null;
    manifest["progress"] = files.add_packed(progress.to_string().as_bytes())?.into();

    let mut generations = Vec::new();
    for earlier in earlier_generations(&NETWORKS.generations(&run.root)?, generation) {
        let source = Source::File(NETWORKS.path(&run.root, earlier));
        match playable(&source).and_then(|file| Ok(file.to_half_bytes()?)) {
            Ok(bytes) => {
                manifest["earlier"][earlier.to_string()] = files.add_packed(&bytes)?.into();
                generations.push(earlier);
            }
            Err(error) => problems.push(format!("{}: {error}", source.name())),
        }
    }
    generations.push(generation);
    manifest["checkpoints"] = networks::describe(run, &generations).into();
    manifest["listing"]["runs"] =
        json!([{ "name": name, "label": name, "group": name, "identity": "", "stamp": "", "is_training": false }]);
    Ok(Shared { generations, bytes: 0, problems })
}

/// Writes a site into `out`, which is new, empty or an earlier site. The WebAssembly modules are in the folder
/// `modules`. Without a `name`, the site has that of the run or the file.
pub fn share(source: &Source, name: Option<&str>, modules: &Path, out: &Path) -> Result<Shared> {
    let network = playable(source).with_context(|| source.name().into_owned())?;
    let rules = network.rules()?;
    // The engine rounds the weights to 8 bits, so 32 would only lengthen the visitor's wait.
    let network = network.to_half_bytes().with_context(|| source.name().into_owned())?;
    let mut files = Files::default();
    let mut manifest = json!({
        "version": VERSION,
        "listing": progress::empty_list(&Searches::default()),
        "rules": rules,
        "network": files.add_packed(&network)?,
        "earlier": {},
        "checkpoints": [],
    });
    for (kind, file) in MODULES {
        let path = modules.join(file);
        let missing =
            || format!("{}: the engine for browsers is not built; in a checkout, use `./run share`", path.display());
        manifest["modules"][kind] = files.add_packed(&fs::read(&path).with_context(missing)?)?.into();
    }

    let checkpoint = checkpoint_of(source);
    let own_name = match (&checkpoint, source.file().and_then(Path::file_stem)) {
        (Some((run, _)), _) => run.name.as_str().into(),
        (None, Some(stem)) => stem.to_string_lossy(),
        (None, None) => "The built-in network".into(),
    };
    let name = name.unwrap_or(&own_name);
    manifest["listing"]["directory"] = name.into();
    let mut shared = match &checkpoint {
        Some((run, generation)) => add_run(&mut manifest, &mut files, run, name, *generation)?,
        None => {
            manifest["listing"]["built_in"] =
                json!({ "name": name, "is_measured": digest(&network) == MEASURED_NETWORK });
            Shared { generations: Vec::new(), bytes: 0, problems: Vec::new() }
        }
    };

    let page: Vec<_> = assets::files().chain(assets::site_files()).collect();
    manifest["page"] = page.iter().map(|(path, _)| *path).chain([MANIFEST]).collect();
    for (path, text) in page {
        let text = if path == assets::INDEX { text.replace("<!-- site -->", HEAD) } else { text };
        files.0.insert(path.to_owned(), text.into_bytes());
    }
    let manifest = manifest.to_string();
    files.write(&manifest, out)?;
    shared.bytes = manifest.len() + files.0.values().map(Vec::len).sum::<usize>();
    Ok(shared)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_earlier_checkpoints_are_spread_over_the_doublings() {
        assert_eq!(earlier_generations(&[0, 2, 4, 8, 16, 24, 64, 80], 80), [0, 4, 16]);
        assert_eq!(earlier_generations(&[0, 1, 2], 1), [0]);
        assert!(earlier_generations(&[0, 1, 2], 0).is_empty());
    }
}
