//! What cannot be brought about through the public API.

use gpu_core::{Error, Gpu};

use super::context::Context;
use super::device::WgslDevice;
use super::pipeline::{Blueprint, Parameters, Pipeline};
use super::*;

fn open() -> (Gpu, Arc<Context>) {
    let adapters = pollster::block_on(adapter::list()).unwrap();
    let device = pollster::block_on(WgslDevice::open(&adapters[0], 0, &Options::default())).unwrap();
    let context = device.context.clone();
    // SAFETY: as in `Options::open_here`.
    (unsafe { gpu_core::internal::open(Box::new(device)) }.unwrap(), context)
}

#[test]
#[ignore = "needs an adapter"]
fn a_lost_device_fails_every_call_and_strands_no_waiter() {
    let (gpu, context) = open();
    let buffer = gpu.upload(&[1, 2, 3]).unwrap();
    let transfer = buffer.download_into(vec![0; 3].into()).unwrap();
    gpu.sync().unwrap();
    assert_eq!(transfer.wait().unwrap().into_vec(), [1, 2, 3]);

    context.device.destroy();
    let is_lost = |result: Result<()>| matches!(result, Err(Error::DeviceLost(_)));
    assert!(is_lost(pollster::block_on(buffer.to_vec_async()).map(drop)));
    assert!(is_lost(buffer.to_vec().map(drop)) && is_lost(buffer.fill(1)) && is_lost(buffer.write(&[0; 3])));
    assert!(is_lost(gpu.sync()) && is_lost(pollster::block_on(gpu.sync_async())));
    assert!(is_lost(gpu.zeros::<u8>(1).map(drop)) && is_lost(gpu.time(|| Ok(())).map(drop)));
    assert_eq!(open().0.upload(&[4]).unwrap().to_vec().unwrap(), [4]);
}

#[test]
#[ignore = "needs an adapter"]
fn a_refused_shader_spares_the_device_and_a_refused_submission_does_not() {
    let (gpu, context) = open();
    let blueprint = Blueprint { name: "k", text: "fn (", storage: &[], parameters: Parameters::Immediate { bytes: 0 } };
    let refusal = Pipeline::checked(&context, &blueprint).map(drop).unwrap_err().to_string();
    assert!(refusal.contains("refused the shader of `k`") && refusal.contains("fn ("), "{refusal}");
    assert_eq!(gpu.upload(&[4]).unwrap().to_vec().unwrap(), [4]);

    let small = context.storage(16).unwrap();
    context.recorder().encoder().clear_buffer(&small, 0, Some(32));
    assert!(matches!(gpu.sync(), Err(Error::DeviceLost(_))));
}

#[test]
#[ignore = "needs an adapter"]
fn the_device_closes_once_its_last_work_is_done() {
    let (gpu, context) = open();
    let context = Arc::downgrade(&{ context });
    gpu.upload(&[1u8; 9]).unwrap().slice(1..).unwrap().fill(2).unwrap();
    drop(gpu);
    let is_closed = |_| {
        std::thread::sleep(std::time::Duration::from_millis(10));
        context.strong_count() == 0
    };
    assert!((0..6000).any(is_closed));
}

#[test]
#[ignore = "needs an adapter"]
fn the_probes_believe_only_what_they_see() {
    let (_gpu, context) = open();
    let mut about = context.device.adapter_info();
    let width = about.subgroup_min_size;
    if about.name.starts_with("llvmpipe") {
        assert!(probe::has_subgroups_of(&context, &about, width));
    }
    about.subgroup_min_size = 3;
    about.subgroup_max_size = 3;
    assert!(!probe::has_subgroups_of(&context, &about, 3));
    about.name = "llvmpipe".to_owned();
    about.driver_info = "Mesa 22.3.6".to_owned();
    probe::check_loops(&context, &about).unwrap();
}
