//! A device with many queues that does its work as late, and in as odd an order, as the seam allows.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};

use gpu_core::backend::*;
use gpu_core::internal::{device_info, lock};
use gpu_core::{Backend, Cache, DeviceInfo, Error, Gpu, MemoryInfo, Result};

#[derive(Clone)]
pub struct Simulator(pub Arc<Mutex<Machine>>);

pub struct Machine {
    /// By address. Using memory that is not here panics.
    memory: BTreeMap<u64, Vec<u8>>,
    next_address: u64,
    waiting: Vec<VecDeque<Item>>,
    done: [usize; MAX_QUEUES],
    ready: Vec<Callback>,
    random: fastrand::Rng,
    faults: Arc<Faults>,
    pub fails_to_free: bool,
    /// How often one queue was made to wait for another.
    pub joins: usize,
}

enum Item {
    Operate(Operation<Extent>),
    Follow(Queue, usize),
    Call(Callback),
}

struct Block(Simulator, u64);
struct Point(Simulator, Queue, usize);
struct Shuffled(Simulator, Vec<(Operation<Extent>, Vec<usize>)>);

impl Machine {
    fn bytes(&mut self, Extent { address, bytes }: Extent) -> &mut [u8] {
        let (start, block) = self.memory.range_mut(..=address).next_back().expect("the memory was freed");
        &mut block[(address - start) as usize..][..bytes]
    }

    fn end(&self, queue: Queue) -> usize {
        self.done[queue] + self.waiting[queue].len()
    }

    fn run_to(&mut self, queue: Queue, count: usize) {
        while self.done[queue] < count {
            match self.waiting[queue].pop_front().expect("two queues wait for each other") {
                Item::Operate(Operation::Copy { to, from }) => {
                    let bytes = self.bytes(from).to_vec();
                    self.bytes(to).copy_from_slice(&bytes);
                }
                Item::Operate(Operation::Fill { to, pattern, .. }) => self.bytes(to).fill(pattern as u8),
                Item::Operate(other) => panic!("{other:?} is not simulated"),
                Item::Follow(other, count) => self.run_to(other, count),
                Item::Call(callback) => self.ready.push(callback),
            }
            self.done[queue] += 1;
        }
    }
}

impl Simulator {
    pub fn open(seed: u64) -> (Gpu, Self) {
        let this = Self(Arc::new(Mutex::new(Machine {
            memory: BTreeMap::new(),
            next_address: 256,
            waiting: (0..MAX_QUEUES).map(|_| VecDeque::new()).collect(),
            done: [0; MAX_QUEUES],
            ready: Vec::new(),
            random: fastrand::Rng::with_seed(seed),
            faults: Arc::default(),
            fails_to_free: false,
            joins: 0,
        })));
        // SAFETY: it keeps the order of each queue, and touches no memory of the host's but what it is given.
        (unsafe { gpu_core::internal::open(Box::new(this.clone())) }.unwrap(), this)
    }

    /// Now and then a queue gets ahead of the others by itself.
    fn push(&self, queue: Queue, item: Item) {
        let mut machine = lock(&self.0);
        machine.waiting[queue].push_back(item);
        let is_eager = machine.random.u8(..4) == 0;
        let end = machine.end(queue);
        drop(machine);
        if is_eager {
            self.run_to(queue, end);
        }
    }

    fn run_to(&self, queue: Queue, count: usize) {
        lock(&self.0).run_to(queue, count);
        let ready = std::mem::take(&mut lock(&self.0).ready);
        for callback in ready {
            callback(Ok(()));
        }
    }
}

fn absent<T>() -> Result<T> {
    Err(Error::System("this is not simulated".to_owned()))
}

impl Device for Simulator {
    fn info(&self) -> DeviceInfo {
        device_info(Backend::Cuda, 0, "simulator".to_owned(), String::new(), 1)
    }

    fn traits(&self) -> DeviceTraits {
        DeviceTraits { runs_at_once: false, zeroes_memory: false, pool_bytes: 32 << 10 }
    }

    fn queues(&self) -> Option<&dyn Queues> {
        Some(self)
    }

    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>> {
        let mut machine = lock(&self.0);
        let address = machine.next_address;
        machine.next_address += bytes.next_multiple_of(256) as u64;
        machine.memory.insert(address, vec![0xaa; bytes]);
        Ok(Box::new(Block(self.clone(), address)))
    }

    unsafe fn write(&self, runs: &[(u64, &[u8])], _: Order) -> Result<()> {
        for &(address, bytes) in runs {
            lock(&self.0).bytes(Extent { address, bytes: bytes.len() }).copy_from_slice(bytes);
        }
        Ok(())
    }

    unsafe fn read(&self, destination: *mut u8, source: Extent) -> Result<()> {
        // SAFETY: the caller vouches for the destination.
        unsafe { destination.copy_from(lock(&self.0).bytes(source).as_ptr(), source.bytes) };
        Ok(())
    }

    unsafe fn operate(&self, queue: Queue, operation: &Operation<Extent>) -> Result<()> {
        self.push(queue, Item::Operate(operation.clone()));
        Ok(())
    }

    unsafe fn instantiate(&self, steps: &[Step]) -> Result<Option<Box<dyn Replay>>> {
        let keep = |step: &Step| {
            if let Action::Operate(operation) = &step.action {
                Ok((operation.clone(), step.after.clone()))
            } else {
                absent()
            }
        };
        Ok(Some(Box::new(Shuffled(self.clone(), steps.iter().map(keep).collect::<Result<_>>()?))))
    }

    fn wait(&self, queue: Queue) -> Result<()> {
        self.mark(queue)?.wait()
    }

    fn when_done(&self, queue: Queue, callback: Callback) {
        self.push(queue, Item::Call(callback));
    }

    fn faults(&self) -> Arc<Faults> {
        lock(&self.0).faults.clone()
    }

    fn memory_info(&self) -> Result<MemoryInfo> {
        absent()
    }

    fn compiler(&self, _: &Cache) -> Result<&dyn Compiler> {
        absent()
    }

    unsafe fn load(&self, _: &Artifact, _: &Cache) -> Result<Box<dyn Module>> {
        absent()
    }

    fn allocate_host(&self, _: usize) -> Result<Option<Box<dyn HostMemory>>> {
        Ok(None)
    }

    unsafe fn transfer(&self, _: Queue, _: CopyRoute, _: usize) -> Result<()> {
        absent()
    }

    fn start_timer(&self, _: Queue) -> Result<Box<dyn Timer>> {
        absent()
    }
}

impl Queues for Simulator {
    unsafe fn open(&self, _: Queue, _: Option<u64>) -> Result<()> {
        Ok(())
    }

    fn handle(&self, queue: Queue) -> u64 {
        queue as u64
    }

    fn mark(&self, queue: Queue) -> Result<Arc<dyn Mark>> {
        Ok(Arc::new(Point(self.clone(), queue, lock(&self.0).end(queue))))
    }
}

impl Mark for Point {
    fn is_done(&self) -> Result<bool> {
        Ok(lock(&self.0.0).done[self.1] >= self.2)
    }

    fn wait(&self) -> Result<()> {
        self.0.run_to(self.1, self.2);
        Ok(())
    }

    fn precede(&self, queue: Queue) -> Result<()> {
        lock(&self.0.0).joins += 1;
        self.0.push(queue, Item::Follow(self.1, self.2));
        Ok(())
    }
}

/// Each replay takes the steps in another of the orders that their edges allow.
impl Replay for Shuffled {
    unsafe fn launch(&self, queue: Queue) -> Result<()> {
        let mut left: Vec<_> = (0..self.1.len()).collect();
        while !left.is_empty() {
            lock(&self.0.0).random.shuffle(&mut left);
            let ready = left.iter().position(|&step| self.1[step].1.iter().all(|earlier| !left.contains(earlier)));
            self.0
                .push(queue, Item::Operate(self.1[left.swap_remove(ready.expect("the edges make a cycle"))].0.clone()));
        }
        Ok(())
    }
}

impl Memory for Block {
    fn address(&self) -> u64 {
        self.1
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let mut machine = lock(&self.0.0);
        machine.memory.remove(&self.1);
        if machine.fails_to_free {
            machine.faults.add_release_error(Error::System("the simulator could not free memory".to_owned()));
        }
    }
}
