use gpu_core::backend::{Interface, SealedCode, SealedLoader};

fn load(device: &dyn SealedLoader, code: SealedCode) {
    let _ = device.load_sealed(code, &Interface::default());
}

fn main() {
    let _ = load;
}
