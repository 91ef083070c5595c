use std::time::Duration;

use heapmon_sampling::stores::Deliveries;

use crate::heap::Heap;

#[test]
fn a_listener_that_falls_behind_misses_deaths_and_the_others_do_not() {
    let mut heap = Heap::roomy();
    let objects = heap.allocate("A", 10);
    heap.drop(objects);
    let dead = heap.collect().dead;
    let deliveries = Deliveries::default();
    let (prompt, slow) = (deliveries.subscribe(), deliveries.subscribe());

    for missed in [0, 0, 10] {
        assert_eq!(deliveries.post(&dead, &heap.symbols, 0, 2 * size_of_val(&*dead)), missed);
        assert_eq!(deliveries.next(prompt).unwrap().traces.len(), 10);
    }
    deliveries.flush(Duration::ZERO);
    // Once it has let a wait run out, it is not waited for again.
    deliveries.flush(Duration::from_secs(3600));
    deliveries.unsubscribe(slow);
    assert!(deliveries.next(slow).is_none());
    deliveries.end();
    assert!(deliveries.next(prompt).is_none());
}
