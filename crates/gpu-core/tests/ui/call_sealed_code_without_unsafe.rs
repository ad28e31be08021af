use gpu_core::backend::{Device, Interface, SealedCode};

fn load(device: &dyn Device, code: SealedCode) {
    let _ = device.load_sealed(code, &Interface::default());
}

fn main() {
    let _ = load;
}
