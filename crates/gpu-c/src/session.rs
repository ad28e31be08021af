//! ONNX models.

use std::ffi::{CString, c_char, c_void};
use std::sync::{Mutex, OnceLock, PoisonError};

use gpu_onnx::{DataType, Model, Port, Value};

use crate::boundary::{Outcome, Status, c_string, create, free, guarded, invalid, required, slice_of, text_of};
use crate::device::Device;

/// A model on a device.
pub struct Session {
    inner: Mutex<gpu_onnx::Session>,
    input_names: Vec<CString>,
    output_names: Vec<CString>,
}

/// The results of one run, which stay on the device until they are read.
pub struct Outputs(Vec<Output>);

struct Output {
    name: CString,
    value: Value,
    /// With its dtype's name, once it has been read.
    on_host: OnceLock<(gpu_onnx::Tensor, CString)>,
}

/// A named array. Its elements are on the host in row-major order, or else it stands for an output of an earlier run.
#[repr(C)]
#[derive(Debug, Clone, Copy)]
pub struct Tensor {
    /// The model's name for it.
    pub name: *const c_char,
    /// numpy's name for the type of its elements, such as "float32" or "int64".
    pub dtype: *const c_char,
    /// The number of its axes.
    pub rank: usize,
    /// The size of each.
    pub shape: *const usize,
    /// Its elements.
    pub data: *const c_void,
    /// Unless this is null, the tensor is the one with `index` among these, and needs no other field but its name.
    pub earlier: *const Outputs,
    /// See `earlier`.
    pub index: usize,
}

impl Outputs {
    fn get(&self, index: usize) -> Outcome<&Output> {
        self.0.get(index).ok_or_else(|| invalid(format!("there is no output {index}; there are {}", self.0.len())))
    }
}

impl Tensor {
    /// # Safety
    /// Its pointers are null, or to what its fields' comments say.
    unsafe fn to_value(self) -> Outcome<Value> {
        // SAFETY: the caller vouches for the pointers, and the data is as long as the shape makes it.
        unsafe {
            if let Some(earlier) = self.earlier.as_ref() {
                return Ok(earlier.get(self.index)?.value.clone());
            }
            let dtype = text_of(self.dtype, "dtype")?;
            let data_type =
                DataType::from_numpy_name(dtype).ok_or_else(|| invalid(format!("{dtype:?} is no dtype")))?;
            let shape = slice_of(self.shape, self.rank, "shape")?;
            let bytes = shape.iter().try_fold(data_type.size(), |bytes, &size| bytes.checked_mul(size));
            let bytes = bytes.filter(|&bytes| isize::try_from(bytes).is_ok());
            let bytes = bytes.ok_or_else(|| invalid(format!("the shape {shape:?} is too large")))?;
            Ok(gpu_onnx::Tensor::from_bytes(data_type, shape, slice_of(self.data.cast(), bytes, "data")?)?.into())
        }
    }
}

fn name_at(names: Option<&Vec<CString>>, index: usize) -> *const c_char {
    names.and_then(|names| names.get(index)).map_or(std::ptr::null(), |name| name.as_ptr())
}

/// Loads the model in a file, which must not be written to while the session lives.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpu_session_open(
    device: Option<&Device>,
    path: *const c_char,
    out: Option<&mut *mut Session>,
) -> Status {
    create(out, || {
        let gpu = &required(device, "device")?.gpu;
        // SAFETY: the caller vouches for the string.
        let model = Model::load(unsafe { text_of(path, "path") }?)?;
        let names = |ports: &[Port]| ports.iter().map(|port| c_string(&port.name)).collect();
        let inner = Mutex::new(gpu_onnx::Session::new(gpu, &model));
        Ok(Session { inner, input_names: names(model.inputs()), output_names: names(model.outputs()) })
    })
}

/// The name of an input that every run needs, or null past the last. It is valid as long as the session.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_session_input_name(session: Option<&Session>, index: usize) -> *const c_char {
    name_at(session.map(|session| &session.input_names), index)
}

/// The name of an output, or null past the last. It is valid as long as the session.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_session_output_name(session: Option<&Session>, index: usize) -> *const c_char {
    name_at(session.map(|session| &session.output_names), index)
}

/// Runs the model. The first run compiles its kernels. A cache that is given back as `earlier` grows in place.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpu_session_run(
    session: Option<&Session>,
    inputs: *const Tensor,
    count: usize,
    out: Option<&mut *mut Outputs>,
) -> Status {
    create(out, || {
        let session = required(session, "session")?;
        // SAFETY: the caller vouches for the tensors.
        let values = unsafe {
            let named = |input: &Tensor| Ok((text_of(input.name, "name")?, input.to_value()?));
            slice_of(inputs, count, "inputs")?.iter().map(named).collect::<Outcome<Vec<_>>>()?
        };
        let inputs = Vec::from_iter(values.iter().map(|(name, value)| (*name, value)));
        let values = session.inner.lock().unwrap_or_else(PoisonError::into_inner).run_values(&inputs)?;
        let output = |(value, name): (Value, &CString)| Output { name: name.clone(), value, on_host: OnceLock::new() };
        Ok(Outputs(values.into_iter().zip(&session.output_names).map(output).collect()))
    })
}

/// Frees a session. The outputs of its runs stay usable.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_session_free(session: Option<Box<Session>>) {
    free(session);
}

/// Waits for one output, and copies it to the host. The tensor's pointers are valid as long as `outputs`.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_outputs_read(outputs: Option<&Outputs>, index: usize, out: Option<&mut Tensor>) -> Status {
    guarded(|| {
        let out = required(out, "out")?;
        let output = required(outputs, "outputs")?.get(index)?;
        let (tensor, dtype) = match output.on_host.get() {
            Some(known) => known,
            None => {
                let tensor = output.value.to_host()?;
                let dtype = c_string(tensor.data_type().numpy_name());
                output.on_host.get_or_init(|| (tensor, dtype))
            }
        };
        *out = Tensor {
            name: output.name.as_ptr(),
            dtype: dtype.as_ptr(),
            rank: tensor.shape().len(),
            shape: tensor.shape().as_ptr(),
            data: tensor.bytes().as_ptr().cast(),
            earlier: std::ptr::null(),
            index: 0,
        };
        Ok(())
    })
}

/// Frees the results of a run.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_outputs_free(outputs: Option<Box<Outputs>>) {
    free(outputs);
}
