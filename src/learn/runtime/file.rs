//! Reading an ONNX file, with the weights that it keeps in other files.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Component, Path, PathBuf};

use prost::Message;

use crate::error::ensure;
use crate::learn::model::MAX_FILE_MB;
use crate::learn::network::onnx::format::{Graph, ModelProto, Tensor};
use crate::{Error, Result, files};

/// The model at `path`, with all its weights inside it; and the files that it was read from.
pub fn read(path: &Path) -> Result<(ModelProto, BTreeSet<PathBuf>)> {
    let file = File::open(path).map_err(Error::file(path))?;
    let size = file.metadata().map_err(Error::file(path))?.len();
    ensure!(size <= MAX_FILE_MB << 20, "{}: larger than the limit of {MAX_FILE_MB} MB", path.display());
    let bytes = files::read_limited(file, path, MAX_FILE_MB)?;
    let mut room = (MAX_FILE_MB << 20) - bytes.len() as u64;
    let (mut paths, located) = (BTreeSet::from([path.to_owned()]), |error: Error| error.at(path.display()));
    let mut model = decode(&bytes).map_err(located)?;
    let mut complete = |tensor: &mut Tensor| fetch(tensor, path, &mut room).map(|other| paths.extend(other));
    for_each_tensor(&mut model.graph, &mut complete).map_err(located)?;
    Ok((model, paths))
}

fn decode(bytes: &[u8]) -> Result<ModelProto> {
    const DAMAGED: &str = "not an ONNX model, or damaged";
    let model = ModelProto::decode(bytes).map_err(|error| Error::invalid(error).at(DAMAGED))?;
    ensure!(!model.graph.output.is_empty(), "{DAMAGED}: it has no graph with an output");
    ensure!(!model.opset_import.is_empty(), "{DAMAGED}: it names no operator set");
    Ok(model)
}

fn for_each_tensor(graph: &mut Graph, visit: &mut dyn FnMut(&mut Tensor) -> Result<()>) -> Result<()> {
    graph.initializer.iter_mut().try_for_each(&mut *visit)?;
    for attribute in graph.node.iter_mut().flat_map(|node| &mut node.attribute) {
        attribute.t.iter_mut().try_for_each(&mut *visit)?;
        attribute.g.iter_mut().try_for_each(|graph| for_each_tensor(graph, visit))?;
    }
    Ok(())
}

/// Brings in a tensor's external data, if it has any and there is `room` for that many bytes, and says from where.
fn fetch(tensor: &mut Tensor, model: &Path, room: &mut u64) -> Result<Option<PathBuf>> {
    if std::mem::take(&mut tensor.data_location) == 0 {
        return Ok(None);
    }
    let (entries, name) = (std::mem::take(&mut tensor.external_data), &tensor.name);
    let entry = |key: &str| entries.iter().find(|entry| entry.key == key).map(|entry| entry.value.as_str());
    let number = |key: &str| {
        let damaged = |_| Error::Invalid(format!("damaged: the {key} of the weights `{name}` is no number"));
        entry(key).map(str::parse::<u64>).transpose().map_err(damaged)
    };
    let location = Path::new(entry("location").unwrap_or_default());
    ensure!(
        location.file_name().is_some()
            && location.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)),
        "the weights `{name}` are in `{}`, which is no file within the model's folder",
        location.display()
    );
    let path = model.with_file_name(location);
    let failed = |cause| Error::file(&path)(cause).at("it keeps its weights in another file");
    let size = path.metadata().map_err(failed)?.len();
    let offset = number("offset")?.unwrap_or(0);
    let length = number("length")?.unwrap_or(size.saturating_sub(offset));
    ensure!(
        offset.saturating_add(length) <= size,
        "{} ends before the weights `{name}` do: it is damaged, or another model's",
        path.display()
    );
    ensure!(length <= *room, "with {}, larger than the limit of {MAX_FILE_MB} MB", path.display());
    *room -= length;
    let (mut file, mut bytes) = (File::open(&path).map_err(failed)?, vec![0; length as usize]);
    file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(&mut bytes)).map_err(failed)?;
    tensor.raw_data = Some(bytes);
    Ok(Some(path))
}
