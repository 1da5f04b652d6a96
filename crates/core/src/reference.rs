/// The device that defines what every kernel means: plain f64 loops that read like the equations.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reference;

crate::host_device!(Reference, f64);
