import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

// Virtual threads: "run" for two that share their inner methods and park there ("run briefly" soon ends), "pin" for
// one that cannot leave its carrier, "scopes" for some in nested scopes, or a number of idle ones. With "churn" after
// the number, the collector runs often while the main thread holds a lock and joins one of them.
public class Strands {
  static final ReentrantLock lock = new ReentrantLock();
  static volatile long sink;
  static volatile Object garbage;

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

  static void shop() {
    for (int left = 500; left > 0; left--) buy();
    System.exit(0);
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

  // By reflection, since this is compiled for JDK 17.
  static Void fork(int depth, CountDownLatch started) throws Exception {
    if (depth == 0) return idle(started, new CountDownLatch(1));
    Class<?> type = Class.forName("java.util.concurrent.StructuredTaskScope");
    Object scope = type.getMethod("open").invoke(null);
    Callable<Void> part = () -> fork(depth - 1, started);
    for (int left = 2; left > 0; left--) type.getMethod("fork", Callable.class).invoke(scope, part);
    if (depth == 2) {
      started.await();
      System.out.println("ready");
    }
    type.getMethod("join").invoke(scope);
    return null;
  }

  static void churn(ExecutorService executor) throws Exception {
    lock.lock();
    new Thread(lock::lock, "locker").start();
    Thread[] joined = new Thread[1];
    CountDownLatch started = new CountDownLatch(1);
    executor.submit(() -> {
      joined[0] = Thread.currentThread();
      return idle(started, new CountDownLatch(1));
    });
    started.await();
    System.gc();
    Thread main = Thread.currentThread();
    new Thread(() -> {
      while (main.getState() != Thread.State.WAITING || !lock.hasQueuedThreads()) Thread.yield();
      System.out.println("ready");
      for (;; LockSupport.parkNanos(10_000_000)) {
        for (int left = 16; left > 0; left--) garbage = new byte[50_000];
      }
    }).start();
    joined[0].join();
  }

  public static void main(String[] arguments) throws Exception {
    ExecutorService executor =
        (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    if (arguments[0].equals("run")) {
      executor.execute(Strands::trade);
      if (arguments.length > 1) executor.submit(Strands::shop).get();
      executor.execute(Strands::browse);
    } else if (arguments[0].equals("pin")) {
      lock.lock();
      executor.execute(() -> resume(9));
      while (!lock.hasQueuedThreads()) Thread.yield();
    } else if (arguments[0].equals("scopes")) {
      fork(2, new CountDownLatch(4));
    } else {
      CountDownLatch started = new CountDownLatch(Integer.parseInt(arguments[0]));
      CountDownLatch never = new CountDownLatch(1);
      for (long left = started.getCount(); left > 0; left--) executor.submit(() -> idle(started, never));
      started.await();
      if (arguments.length > 1) churn(executor);
    }
    System.out.println("ready");
    Thread.sleep(3_600_000);
  }
}
