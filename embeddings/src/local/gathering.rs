//! Runs queries that find every core busy as one batch, which reads the weights once for all of them.

use std::collections::VecDeque;
use std::sync::mpsc::{SyncSender, sync_channel};

use parking_lot::Mutex;

use super::encoder::Sequence;
use super::error::Result;

/// A queue with no thread of its own: when a batch ends, the first who waits runs the next.
pub(super) struct Gathering {
    most_tokens: usize,
    queue: Mutex<Queue>,
}

struct Queue {
    free_cores: usize,
    waiting: VecDeque<(Sequence, SyncSender<Turn>)>,
}

enum Turn {
    /// A core is yours.
    Lead,
    /// Another has run your sequence.
    Done(Vec<f32>),
}

/// A core, which goes to the next in the queue also after a panic.
struct Core<'a>(&'a Gathering);

impl Drop for Core<'_> {
    fn drop(&mut self) {
        let mut queue = self.0.queue.lock();
        match queue.waiting.pop_front() {
            Some((_, turn)) => _ = turn.send(Turn::Lead),
            None => queue.free_cores += 1,
        }
    }
}

impl Gathering {
    pub fn new(cores: usize, most_tokens: usize) -> Self {
        Self { most_tokens, queue: Mutex::new(Queue { free_cores: cores, waiting: VecDeque::new() }) }
    }

    /// The row of `sequence`. Every caller gives the same `forward`, which makes a row for each sequence of a batch.
    pub fn run(&self, sequence: &Sequence, forward: impl Fn(&[&Sequence]) -> Result<Vec<f32>>) -> Result<Vec<f32>> {
        let mut queue = self.queue.lock();
        if queue.free_cores > 0 {
            queue.free_cores -= 1;
            drop(queue);
        } else {
            let (turn, told) = sync_channel(1);
            queue.waiting.push_back((sequence.clone(), turn));
            drop(queue);
            match told.recv() {
                Ok(Turn::Lead) => {}
                Ok(Turn::Done(row)) => return Ok(row),
                // Its batch has failed, perhaps for another's fault.
                Err(_) => return forward(&[sequence]),
            }
        }
        let _core = Core(self);
        let others = self.take(self.most_tokens.saturating_sub(sequence.ids.len()));
        let batch = Vec::from_iter([sequence].into_iter().chain(others.iter().map(|(other, _)| other)));
        let mut rows = forward(&batch)?;
        let width = rows.len() / batch.len();
        for ((_, turn), row) in others.iter().zip(rows[width..].chunks(width)) {
            _ = turn.send(Turn::Done(row.to_vec()));
        }
        rows.truncate(width);
        Ok(rows)
    }

    /// The first who wait, as far as they fit in this many tokens.
    fn take(&self, mut room: usize) -> Vec<(Sequence, SyncSender<Turn>)> {
        let mut queue = self.queue.lock();
        let fits = |(next, _): &&(Sequence, _)| room.checked_sub(next.ids.len()).map(|left| room = left).is_some();
        let count = queue.waiting.iter().take_while(fits).count();
        queue.waiting.drain(..count).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    /// While caller 0 has the one core, callers 1 to 5 queue up in order. Gives their rows, and the batches that ran.
    fn queued(most_tokens: usize, panics_at: u32) -> (Vec<Option<Vec<f32>>>, Vec<Vec<u32>>) {
        let (gathering, batches) = (Gathering::new(1, most_tokens), Mutex::new(Vec::new()));
        let wait_until = |holds: &dyn Fn(&Queue) -> bool| {
            while !holds(&gathering.queue.lock()) {
                thread::yield_now();
            }
        };
        let forward = |batch: &[&Sequence]| {
            let ids = Vec::from_iter(batch.iter().map(|sequence| sequence.ids[0]));
            batches.lock().push(ids.clone());
            wait_until(&|queue| ids != [0] || queue.waiting.len() == 5);
            assert_ne!(ids[0], panics_at);
            Ok(ids.iter().flat_map(|&id| [id as f32, 0.5]).collect())
        };
        let rows = thread::scope(|scope| {
            let call = |id: u32| {
                wait_until(&|queue| id == 0 || (!batches.lock().is_empty() && queue.waiting.len() + 1 == id as usize));
                let (gathering, sequence) = (&gathering, Sequence { ids: vec![id; 10], second_type_from: 10 });
                scope.spawn(move || gathering.run(&sequence, forward).unwrap())
            };
            Vec::from_iter((0..6).map(call)).into_iter().map(|caller| caller.join().ok()).collect()
        });
        assert_eq!(gathering.queue.lock().free_cores, 1);
        (rows, batches.into_inner())
    }

    #[test]
    fn those_who_wait_run_together_and_each_gets_its_own_row() {
        let (rows, batches) = queued(30, u32::MAX);
        assert_eq!(rows, Vec::from_iter((0..6).map(|id| Some(vec![id as f32, 0.5]))));
        assert_eq!(batches, [vec![0], vec![1, 2, 3], vec![4, 5]]);
        assert_eq!(queued(5, u32::MAX).1, Vec::from_iter((0..6).map(|id| vec![id])));
    }

    #[test]
    fn a_panic_costs_only_its_own_caller() {
        let (rows, _) = queued(30, 1);
        assert_eq!(rows, Vec::from_iter((0..6).map(|id| (id != 1).then(|| vec![id as f32, 0.5]))));
    }
}
