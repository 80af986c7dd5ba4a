//! A run's settings and figures as TensorBoard events.
//!
//! tensorboard-rs's `SummaryWriter` writes on a thread that loses events at exit and aborts on a
//! write error, so this uses its record writer directly.

use std::time::UNIX_EPOCH;

use protobuf::Message;
use protobuf::well_known_types::Value as Hyperparameter;
use serde_json::Value;
use tensorboard_proto::event::{Event, SessionLog_SessionStatus};
use tensorboard_proto::plugin_hparams::HParamsPluginData;
use tensorboard_proto::summary::Summary_Value;
use tensorboard_proto::types::DataType;
use tensorboard_rs::record_writer::RecordWriter;
use tensorboard_rs::summary::scalar;

use crate::learn::{Metrics, TrainConfig};
use crate::{Error, Result};

/// The present time, as events state it.
pub fn now() -> f64 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64()
}

/// The records that begin a file.
pub fn header(config: &TrainConfig, time: f64) -> Result<Vec<u8>> {
    let [mut version, mut start, mut settings] = [(); 3].map(|()| Event::new());
    version.set_file_version("brain.Event:2".to_owned());
    // This makes TensorBoard drop whatever it has read of this folder before.
    start.mut_session_log().set_status(SessionLog_SessionStatus::START);
    settings.mut_summary().mut_value().push(hyperparameters(config, time)?);
    Ok([record(version, time)?, record(start, time)?, record(settings, time)?].concat())
}

/// The record of one batch.
pub fn batch(metrics: &Metrics, time: f64) -> Result<Vec<u8>> {
    let mut event = Event::new();
    event.set_step(metrics.steps as i64);
    for (name, figure) in serde_json::json!(metrics).as_object().into_iter().flatten() {
        if let Some(figure) = figure.as_f64().filter(|_| name != "steps") {
            event.mut_summary().mut_value().extend(scalar(&tag(name), figure as f32).take_value());
        }
    }
    record(event, time)
}

/// TensorBoard groups tags by what precedes the slash. The HPARAMS tab starts with the first five in
/// the alphabet, so the win rates are among those.
fn tag(name: &str) -> String {
    let group = match name {
        _ if name.contains('/') => return name.to_owned(),
        "validation_win_rate" => "eval",
        "games" | "win_rate" | "mean_return" | "mean_length" | "teacher_win_rate" => "games",
        "seconds" | "steps_per_second" => "time",
        _ if name.ends_with("loss") => "losses",
        _ => "update",
    };
    format!("{group}/{name}")
}

/// A run's row of the HPARAMS tab. No run declares the tab's columns, since TensorBoard would take one
/// run's for all; left to itself, it collects them from every run, and puts those that differ first.
fn hyperparameters(config: &TrainConfig, time: f64) -> Result<Summary_Value> {
    let mut data = HParamsPluginData::new();
    let session = data.mut_session_start_info();
    session.set_start_time_secs(time);
    for (key, setting) in config.settings()? {
        let mut value = Hyperparameter::new();
        match setting {
            Value::Bool(is_on) => value.set_bool_value(is_on),
            Value::Number(number) => value.set_number_value(number.as_f64().unwrap_or_default()),
            Value::String(text) => value.set_string_value(text),
            other => value.set_string_value(other.to_string()),
        }
        session.mut_hparams().insert(key, value);
    }
    let mut value = Summary_Value::new();
    value.set_tag("_hparams_/session_start_info".to_owned());
    let plugin = value.mut_metadata().mut_plugin_data();
    plugin.set_plugin_name("hparams".to_owned());
    plugin.set_content(data.write_to_bytes().map_err(Error::invalid)?);
    // The data is all in the metadata, but a value needs a tensor: this is one of length 0.
    value.mut_tensor().set_dtype(DataType::DT_FLOAT);
    value.mut_tensor().mut_tensor_shape().mut_dim().push_default();
    Ok(value)
}

fn record(mut event: Event, time: f64) -> Result<Vec<u8>> {
    event.set_wall_time(time);
    let (message, mut record) = (event.write_to_bytes().map_err(Error::invalid)?, Vec::new());
    RecordWriter::new(&mut record).write(&message).map_err(Error::invalid)?;
    Ok(record)
}
