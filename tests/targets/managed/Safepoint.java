// "waiter" comes out of a timed wait and gets its monitor while a safepoint is pending, which holds it there. With
// the serial collector, compiled counted loops do not stop for safepoints.
public class Safepoint {
  static final Object monitor = new Object();
  static long sink = 3;

  static void work(int inside, int outside) {
    long value = sink;
    synchronized (monitor) {
      for (int index = 0; index < inside; index++) value = value * 31 + (value >>> 7);
    }
    for (int index = 0; index < outside; index++) value = Long.MAX_VALUE / (value | 1) / (index | 1) + index;
    sink = value;
  }

  static void pause(long milliseconds) {
    try {
      Thread.sleep(milliseconds);
    } catch (InterruptedException error) {
      throw new IllegalStateException(error);
    }
  }

  static void await() {
    synchronized (monitor) {
      try {
        monitor.wait(50);
      } catch (InterruptedException error) {
        throw new IllegalStateException(error);
      }
    }
    pause(3_600_000);
  }

  public static void main(String[] arguments) {
    for (int round = 0; round < 20_000; round++) work(50, 50);
    Thread collector = new Thread(() -> {
      pause(150);
      System.out.println("ready");
      System.gc();
    });
    Thread waiter = new Thread(Safepoint::await, "waiter");
    waiter.start();
    while (waiter.getState() != Thread.State.TIMED_WAITING) Thread.yield();
    collector.start();
    work(300_000_000, Integer.MAX_VALUE - 1);
    pause(3_600_000);
  }
}
