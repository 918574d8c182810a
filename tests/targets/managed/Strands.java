import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

// Virtual threads: "run" for two that share their inner methods and park there, "pin" for one that cannot leave its
// carrier, or a number of idle ones.
public class Strands {
  static final ReentrantLock lock = new ReentrantLock();
  static volatile long sink;

  static void compute() {
    long value = sink;
    for (int index = 0; index < 300_000; index++) value = value * 31 + (value >>> 7);
    sink = value;
  }

  // With arguments on the stack.
  static void step(long a, long b, long c, long d, long e, long f, long g) {
    LockSupport.parkNanos(50_000);
    compute();
    sink += a + b + c + d + e + f + g;
  }

  static void descend(int depth) {
    if (depth > 0) descend(depth - 1);
    else step(1, 2, 3, 4, 5, 6, sink);
  }

  // Deep enough that the VM never thaws all of it at once.
  static void buy() {
    descend(150);
  }

  static void sell() {
    descend(3);
  }

  static void trade() {
    for (;;) {
      buy();
      sell();
    }
  }

  static void browse() {
    for (;;) descend(5);
  }

  static class Pinned {
    static {
      lock.lock();
    }

    static void touch() {}
  }

  static void resume(int depth) {
    if (depth > 0) {
      resume(depth - 1);
    } else {
      Thread.yield();
      Pinned.touch();
    }
  }

  static Void idle(CountDownLatch started, CountDownLatch never) throws InterruptedException {
    started.countDown();
    never.await();
    return null;
  }

  public static void main(String[] arguments) throws Exception {
    ExecutorService executor =
        (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    if (arguments[0].equals("run")) {
      executor.execute(Strands::trade);
      executor.execute(Strands::browse);
    } else if (arguments[0].equals("pin")) {
      lock.lock();
      executor.execute(() -> resume(9));
      while (!lock.hasQueuedThreads()) Thread.yield();
    } else {
      CountDownLatch started = new CountDownLatch(Integer.parseInt(arguments[0]));
      CountDownLatch never = new CountDownLatch(1);
      for (long left = started.getCount(); left > 0; left--) executor.submit(() -> idle(started, never));
      started.await();
    }
    System.out.println("ready");
    Thread.sleep(3_600_000);
  }
}
