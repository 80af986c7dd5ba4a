//! Choosing between the CPU and a GPU.

use std::str::FromStr;

use burn::tensor::Device;

use crate::{Error, Result};

/// Where networks run. Models and checkpoints are the same on either.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Processor {
    /// Burn's Flex backend.
    #[default]
    Cpu,
    /// Burn's wgpu backend; needs the `gpu` feature.
    Gpu,
}

impl FromStr for Processor {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.trim().to_lowercase().as_str() {
            "cpu" => Ok(Self::Cpu),
            "gpu" => Ok(Self::Gpu),
            _ => Err(Error::unknown("device", name, &["cpu", "gpu"])),
        }
    }
}

impl Processor {
    /// The Burn device, or why there is none. A GPU's adapter is named on standard error, once in a process.
    pub fn device(self) -> Result<Device> {
        match self {
            Self::Cpu => Ok(Device::flex()),
            Self::Gpu => gpu(),
        }
    }

    /// How many positions a network should be given at once when it plays.
    pub fn batch_size(self) -> usize {
        match self {
            Self::Cpu => crate::agents::DEFAULT_BATCH_SIZE,
            Self::Gpu => 2048,
        }
    }
}

#[cfg(feature = "gpu")]
fn gpu() -> Result<Device> {
    use std::io::Write;

    use burn::tensor::{DeviceKind, DeviceType};
    let is_present = !Device::enumerate(DeviceType::Wgpu).is_empty();
    crate::error::ensure!(
        is_present,
        "no GPU was found: wgpu sees no Vulkan, Metal or DirectX 12 device; check the driver, or use the CPU"
    );
    let device = Device::wgpu(DeviceKind::DefaultDevice);
    if let Some(adapter) = device.identity() {
        static NAMING: std::sync::Once = std::sync::Once::new();
        let caveat =
            if adapter.physical.is_none() { ", a software adapter that is slower than the CPU" } else { "" };
        NAMING.call_once(|| drop(writeln!(std::io::stderr(), "Networks run on {}{caveat}.", adapter.name)));
    }
    Ok(device)
}

#[cfg(not(feature = "gpu"))]
fn gpu() -> Result<Device> {
    Err(Error::invalid("this build has no GPU support; build it with `--features gpu`"))
}
