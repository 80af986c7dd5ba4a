//! A network whose type is known only at run time.
//!
//! Burn's visitors are generic over a tensor's rank, so they cannot cross a trait object. Here each
//! parameter crosses as [`Any`], and gets its type back on the other side.

use std::any::Any;
use std::fmt::Debug;

use burn::module::{Devices, Flag, Module, ModuleMapper, ModuleVisitor, Param};
use burn::tensor::{Bool, Device, Int, Tensor};

use super::{Batch, Network, Output, onnx};

/// Any [`Network`] whose parameters have at most four axes. The registry builds these.
#[derive(Debug)]
pub struct AnyNetwork(Box<dyn Erased>);

impl AnyNetwork {
    /// Hides a network's type.
    pub fn new(network: impl Network) -> Self {
        Self(Box::new(network))
    }
}

/// A parameter of any type.
type Boxed = Box<dyn Any>;

enum Change<'a> {
    Nothing,
    Fork(&'a Device),
    ToDevice(&'a Device),
    Train,
    Valid,
    Materialize,
    Map(&'a mut dyn FnMut(Event<Boxed>) -> Option<Boxed>),
}

/// What a walk over a module meets: a name and a container type on the way in and out, or a parameter.
enum Event<'a, Parameter> {
    Enter(&'a str, &'a str),
    Exit(&'a str, &'a str),
    Parameter(Parameter),
}

trait Erased: Debug + Send + Sync {
    fn changed(&self, change: Change) -> AnyNetwork;
    fn walk(&self, visit: &mut dyn FnMut(Event<&dyn Any>));
    fn add_devices(&self, devices: Devices) -> Devices;
    fn score(&self, batch: &Batch, device: &Device) -> Output;
    fn score_moves(&self, batch: &Batch, device: &Device) -> Tensor<1>;
    fn describe(&self) -> serde_json::Value;
    fn add_to(&self, graph: &onnx::Graph) -> Option<onnx::Output>;
    fn widest(&self) -> usize;
}

impl<N: Network> Erased for N {
    fn changed(&self, change: Change) -> AnyNetwork {
        AnyNetwork::new(match change {
            Change::Nothing => self.clone(),
            Change::Fork(device) => self.clone().fork(device),
            Change::ToDevice(device) => self.clone().to_device(device),
            Change::Train => self.clone().train(),
            Change::Valid => self.valid(),
            Change::Materialize => self.clone().materialize(),
            Change::Map(map) => self.clone().map(&mut Relay(map)),
        })
    }

    fn walk(&self, visit: &mut dyn FnMut(Event<&dyn Any>)) {
        self.visit(&mut Relay(visit));
    }

    fn add_devices(&self, devices: Devices) -> Devices {
        self.collect_devices(devices)
    }

    fn score(&self, batch: &Batch, device: &Device) -> Output {
        self.forward(batch, device)
    }

    fn score_moves(&self, batch: &Batch, device: &Device) -> Tensor<1> {
        self.logits(batch, device)
    }

    fn describe(&self) -> serde_json::Value {
        self.architecture()
    }

    fn add_to(&self, graph: &onnx::Graph) -> Option<onnx::Output> {
        self.onnx(graph)
    }

    fn widest(&self) -> usize {
        self.widest_layer()
    }
}

/// A visitor or mapper that hands everything to a function.
struct Relay<F>(F);

impl<F: FnMut(Event<&dyn Any>)> ModuleVisitor for Relay<F> {
    fn enter_module(&mut self, name: &str, container: &str) {
        self.0(Event::Enter(name, container));
    }

    fn exit_module(&mut self, name: &str, container: &str) {
        self.0(Event::Exit(name, container));
    }

    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
        self.0(Event::Parameter(param));
    }

    fn visit_int<const D: usize>(&mut self, param: &Param<Tensor<D, Int>>) {
        self.0(Event::Parameter(param));
    }

    fn visit_bool<const D: usize>(&mut self, param: &Param<Tensor<D, Bool>>) {
        self.0(Event::Parameter(param));
    }

    fn visit_flag(&mut self, flag: &Param<Flag>) {
        self.0(Event::Parameter(flag));
    }
}

impl<F: FnMut(Event<Boxed>) -> Option<Boxed>> Relay<F> {
    fn mapped<P: Any>(&mut self, param: P) -> P {
        let mapped = self.0(Event::Parameter(Box::new(param))).and_then(|mapped| mapped.downcast().ok());
        *mapped.expect("a parameter of a registered network has at most four axes")
    }
}

impl<F: FnMut(Event<Boxed>) -> Option<Boxed>> ModuleMapper for Relay<F> {
    fn enter_module(&mut self, name: &str, container: &str) {
        self.0(Event::Enter(name, container));
    }

    fn exit_module(&mut self, name: &str, container: &str) {
        self.0(Event::Exit(name, container));
    }

    fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
        self.mapped(param)
    }

    fn map_int<const D: usize>(&mut self, param: Param<Tensor<D, Int>>) -> Param<Tensor<D, Int>> {
        self.mapped(param)
    }

    fn map_bool<const D: usize>(&mut self, param: Param<Tensor<D, Bool>>) -> Param<Tensor<D, Bool>> {
        self.mapped(param)
    }

    fn map_flag(&mut self, flag: Param<Flag>) -> Param<Flag> {
        self.mapped(flag)
    }
}

/// Calls `$each!` with the visitor's and the mapper's method for every type of parameter.
macro_rules! for_each_parameter_type {
    ($each:ident) => {
        for_each_parameter_type!($each, 1, 2, 3, 4);
        $each!(visit_flag, map_flag, Flag);
    };
    ($each:ident, $($rank:literal),+) => {$(
        $each!(visit_float, map_float, Tensor<$rank>);
        $each!(visit_int, map_int, Tensor<$rank, Int>);
        $each!(visit_bool, map_bool, Tensor<$rank, Bool>);
    )+};
}

impl Clone for AnyNetwork {
    fn clone(&self) -> Self {
        self.0.changed(Change::Nothing)
    }
}

impl Module for AnyNetwork {
    fn collect_devices(&self, devices: Devices) -> Devices {
        self.0.add_devices(devices)
    }

    fn fork(self, device: &Device) -> Self {
        self.0.changed(Change::Fork(device))
    }

    fn to_device(self, device: &Device) -> Self {
        self.0.changed(Change::ToDevice(device))
    }

    fn train(self) -> Self {
        self.0.changed(Change::Train)
    }

    fn valid(&self) -> Self {
        self.0.changed(Change::Valid)
    }

    fn materialize(self) -> Self {
        self.0.changed(Change::Materialize)
    }

    fn visit<Visitor: ModuleVisitor>(&self, visitor: &mut Visitor) {
        self.0.walk(&mut |event| match event {
            Event::Enter(name, container) => visitor.enter_module(name, container),
            Event::Exit(name, container) => visitor.exit_module(name, container),
            Event::Parameter(param) => {
                macro_rules! visit_if {
                    ($visit:ident, $map:ident, $type:ty) => {
                        if let Some(param) = param.downcast_ref::<Param<$type>>() {
                            return visitor.$visit(param);
                        }
                    };
                }
                for_each_parameter_type!(visit_if);
                panic!("a parameter of a registered network has at most four axes");
            }
        });
    }

    fn map<Mapper: ModuleMapper>(self, mapper: &mut Mapper) -> Self {
        self.0.changed(Change::Map(&mut |event| {
            match event {
                Event::Enter(name, container) => mapper.enter_module(name, container),
                Event::Exit(name, container) => mapper.exit_module(name, container),
                Event::Parameter(param) => {
                    macro_rules! map_if {
                        ($visit:ident, $map:ident, $type:ty) => {
                            if param.is::<Param<$type>>() {
                                return Some(Box::new(mapper.$map(*param.downcast::<Param<$type>>().ok()?)));
                            }
                        };
                    }
                    for_each_parameter_type!(map_if);
                }
            }
            None
        }))
    }
}

impl Network for AnyNetwork {
    fn forward(&self, batch: &Batch, device: &Device) -> Output {
        self.0.score(batch, device)
    }

    fn logits(&self, batch: &Batch, device: &Device) -> Tensor<1> {
        self.0.score_moves(batch, device)
    }

    fn architecture(&self) -> serde_json::Value {
        self.0.describe()
    }

    fn onnx(&self, graph: &onnx::Graph) -> Option<onnx::Output> {
        self.0.add_to(graph)
    }

    fn widest_layer(&self) -> usize {
        self.0.widest()
    }
}
