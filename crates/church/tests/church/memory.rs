//! A long chain takes no more memory than a short one.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use crate::*;

thread_local! {
    /// The bytes that this thread holds, and the most that it has held.
    static HELD: Cell<(isize, isize)> = const { Cell::new((0, 0)) };
}

struct Counting;

fn count(bytes: isize) {
    let (now, most) = HELD.get();
    HELD.set((now + bytes, most.max(now + bytes)));
}

// Only an allocator sees every byte. This one counts, and leaves the work to the system's.
#[allow(unsafe_code)]
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn peak(rules: Rules, text: &str) -> isize {
    in_session(under(rules), |session| session.run("test", text).map(|_| HELD.get().1)).0.unwrap()
}

#[test]
fn memory_is_flat() {
    // Memoised and mutually recursive procedures hold one another in cycles.
    let body = "(define walk (mem (lambda (t) (if (= t 0) 0 (gaussian (walk (- t 1)) 1)))))
                (define (even n) (if (= n 0) (DPmem 1 gensym) (odd (- n 1))))
                (define (odd n) (even (- n 1)))
                (define name ((even 2)))
                (walk 1)
                (> (walk (+ 1 (poisson 1))) 0)";
    for query in
        ["(mh-query 1 LENGTH BODY)", "(let loop ((n LENGTH)) (rejection-query BODY) (if (> n 0) (loop (- n 1))))"]
    {
        let [short, long] = ["2000", "20000"].map(|n| peak(ALL, &query.replace("LENGTH", n).replace("BODY", body)));
        assert!(long < short + short / 4, "{short} bytes grew to {long} in {query}");
    }
}
