//! What tch lacks of CUDA. The functions are looked up when they are needed, so building takes no CUDA toolkit.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr::null_mut;
use std::sync::LazyLock;

use libloading::os::unix::Library;

/// The driver's numbers for the two parts of the compute capability.
const CAPABILITY_ATTRIBUTES: [c_int; 2] = [75, 76];
const SCHEDULE_BLOCKING_SYNC: c_uint = 4;

// SAFETY: libtorch has loaded the same library by the time that it counts a device.
static DRIVER: LazyLock<Option<Library>> = LazyLock::new(|| unsafe { Library::new("libcuda.so.1") }.ok());
static PROCESS: LazyLock<Library> = LazyLock::new(Library::this);

/// Calls a C function that returns 0 for success. `None` if it is missing or fails. The caller vouches for the types.
macro_rules! call {
    ($library:expr, $name:literal, $($argument:expr => $kind:ty),*) => {
        $library
            .get::<unsafe extern "C" fn($($kind),*) -> c_int>($name)
            .ok()
            .and_then(|function| (function($($argument),*) == 0).then_some(()))
    };
}

/// A graphics card, as its driver describes it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Card {
    pub name: String,
    pub capability: (i32, i32),
    pub memory_bytes: usize,
    /// The newest CUDA that the driver serves, as 1000 × major + 10 × minor.
    pub driver: i32,
}

impl Card {
    pub fn of(index: usize) -> Option<Self> {
        let driver = DRIVER.as_ref()?;
        let device = handle(driver, index)?;
        let mut name = [0_u8; 256];
        let mut capability = [0; 2];
        let mut memory_bytes = 0;
        let mut version = 0;
        // SAFETY: these are the driver's signatures, and each pointer is to room for its answer.
        unsafe {
            let room = name.len() as c_int;
            call!(driver, b"cuDeviceGetName", name.as_mut_ptr().cast() => *mut c_char, room => c_int, device => c_int)?;
            for (part, attribute) in capability.iter_mut().zip(CAPABILITY_ATTRIBUTES) {
                call!(driver, b"cuDeviceGetAttribute", part => *mut c_int, attribute => c_int, device => c_int)?;
            }
            call!(driver, b"cuDeviceTotalMem_v2", &mut memory_bytes => *mut usize, device => c_int)?;
            call!(driver, b"cuDriverGetVersion", &mut version => *mut c_int)?;
        }
        let name = CStr::from_bytes_until_nul(&name).ok()?.to_string_lossy().into_owned();
        Some(Self { name, capability: capability.into(), memory_bytes, driver: version })
    }

    /// Ampere was the first with bf16.
    pub fn has_bf16(&self) -> bool {
        self.capability >= (8, 0)
    }

    /// Why libtorch may have no code for it.
    pub fn age_problem(&self) -> Option<String> {
        let (major, minor) = self.capability;
        (self.capability < (7, 5)).then(|| {
            format!(
                "the {} has compute capability {major}.{minor}, and the torch wheel needs 7.5; set LIBTORCH to a \
                 libtorch that was built for it",
                self.name
            )
        })
    }
}

fn handle(driver: &Library, index: usize) -> Option<c_int> {
    let mut device = 0;
    // SAFETY: these are the driver's signatures.
    unsafe {
        call!(driver, b"cuInit", 0 => c_uint)?;
        call!(driver, b"cuDeviceGet", &mut device => *mut c_int, index as c_int => c_int)?;
    }
    Some(device)
}

/// Has threads sleep while they wait for this card. They would otherwise spin on cores that could be playing.
pub(super) fn sleep_while_waiting(index: usize) -> Option<()> {
    let driver = DRIVER.as_ref()?;
    let device = handle(driver, index)?;
    // SAFETY: this is the driver's signature.
    unsafe { call!(driver, b"cuDevicePrimaryCtxSetFlags_v2", device => c_int, SCHEDULE_BLOCKING_SYNC => c_uint) }
}

/// A stream of libtorch's. Those are never destroyed, so the handle stays valid.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stream {
    handle: usize,
    device: i32,
}

impl Stream {
    pub fn from_pool(index: usize) -> Option<Self> {
        let mut handle = null_mut();
        let device = index as i32;
        // SAFETY: this is the signature in libtorch's stable C interface.
        unsafe {
            call!(PROCESS, b"torch_get_cuda_stream_from_pool", false => bool, device => i32, &mut handle => *mut *mut c_void)?;
        }
        Some(Self { handle: handle.expose_provenance(), device })
    }

    /// Makes it the calling thread's stream on its device, and returns the one before.
    pub fn make_current(self) -> Option<Self> {
        let mut before = null_mut();
        let handle = std::ptr::with_exposed_provenance_mut(self.handle);
        // SAFETY: these are the signatures in libtorch's stable C interface, and the handle came from it.
        unsafe {
            call!(PROCESS, b"aoti_torch_get_current_cuda_stream", self.device => i32, &mut before => *mut *mut c_void)?;
            call!(PROCESS, b"torch_set_current_cuda_stream", handle => *mut c_void, self.device => i32)?;
        }
        Some(Self { handle: before.expose_provenance(), ..self })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cards_generation_decides_its_precision_and_whether_the_wheel_serves_it() {
        let card = |capability| Card { name: "Card".to_owned(), capability, memory_bytes: 0, driver: 0 };
        let [pascal, turing, ampere, blackwell] = [(6, 1), (7, 5), (8, 6), (12, 0)].map(card);
        assert!(pascal.age_problem().unwrap().contains("compute capability 6.1") && turing.age_problem().is_none());
        assert!(!turing.has_bf16() && ampere.has_bf16() && blackwell.has_bf16());
    }
}
