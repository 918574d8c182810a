extern "C" {
    fn prctl(option: i32, value: i64) -> i32;
}

struct Cart;

impl Cart {
    #[inline(never)]
    fn leaf(&self, seed: u64) -> u64 {
        let mut value = seed;
        for round in 0..1_000_000 {
            value = value.wrapping_mul(value) ^ round;
        }
        value
    }
}

#[inline(always)]
fn inlined(seed: u64) -> u64 {
    Cart.leaf(seed) ^ 1
}

#[inline(never)]
fn middle(seed: u64) -> u64 {
    inlined(seed) ^ 2
}

#[inline(never)]
fn outer() -> u64 {
    let mut value = u64::from(std::process::id());
    while value != 7 {
        value = middle(value);
    }
    value
}

fn main() {
    const PR_SET_PTRACER: i32 = 0x5961_6d61;
    unsafe { prctl(PR_SET_PTRACER, -1) };
    println!("ready");
    println!("{}", outer());
}
