import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.*;

// A thread in each kind of wait, and three deadlocks. With "virtual" they are virtual threads. With "busy" there are
// only locks that change hands, and always in one order. With "classes" two static initialisers need each other.
public class Tangle {
  static class Account {}

  static class Mailbox {}

  interface Work {
    void run() throws Exception;
  }

  static final List<Thread> threads = new ArrayList<>();
  static ThreadFactory factory = Thread::new;
  static volatile Object garbage;

  // Its own field must not be taken for the thread's.
  static class Named extends Thread {
    final String name = "not this";

    @Override
    public void run() {
      for (;;) LockSupport.park();
    }
  }

  static final Phaser initializers = new Phaser(2);

  static class Prices {
    static {
      initializers.arriveAndAwaitAdvance();
      Taxes.load();
    }

    static void load() {}
  }

  static class Taxes {
    static {
      initializers.arriveAndAwaitAdvance();
      Prices.load();
    }

    static void load() {}
  }

  static Thread start(String name, Work work) {
    Thread thread = factory.newThread(() -> {
      try {
        work.run();
      } catch (Exception error) {
        throw new IllegalStateException(error);
      }
    });
    thread.setName(name);
    thread.start();
    threads.add(thread);
    return thread;
  }

  static void await(Thread thread) {
    while (thread.getState() == Thread.State.RUNNABLE) Thread.yield();
  }

  static Thread settle(String name, Work work) {
    Thread thread = start(name, work);
    await(thread);
    return thread;
  }

  static void rest() throws InterruptedException {
    Thread.sleep(3_600_000);
  }

  static void holding(Object lock, Work work) throws Exception {
    if (lock instanceof Lock) {
      ((Lock) lock).lock();
      work.run();
      ((Lock) lock).unlock();
    } else {
      synchronized (lock) {
        work.run();
      }
    }
  }

  static void deadlock(String name, Object first, Object second) {
    AtomicInteger holders = new AtomicInteger();
    for (boolean isFirst : new boolean[] {true, false}) {
      start(name + (isFirst ? "-a" : "-b"), () -> holding(isFirst ? first : second, () -> {
        for (holders.incrementAndGet(); holders.get() < 2;) Thread.yield();
        holding(isFirst ? second : first, () -> {});
      }));
    }
  }

  static void locks() {
    deadlock("monitor", new Account(), new Account());
    deadlock("lock", new ReentrantLock(), new ReentrantReadWriteLock().writeLock());
    deadlock("mixed", new Account(), new ReentrantLock(true));

    Object inflated = new Account();
    ReadWriteLock written = new ReentrantReadWriteLock();
    ReadWriteLock shared = new ReentrantReadWriteLock();
    Thread keeper = start("keeper", () -> holding(inflated, () -> {
      inflated.wait(0, 1);
      shared.readLock().lock();
      holding(Account.class, () -> holding(written.writeLock(), Tangle::rest));
    }));
    while (!((ReentrantReadWriteLock) written).isWriteLocked()) Thread.yield();
    start("inflated-waiter", () -> holding(inflated, () -> {}));
    start("class-waiter", () -> holding(Account.class, () -> {}));
    start("reader", () -> written.readLock().lock());
    start("writer", () -> shared.writeLock().lock());
    start("joiner", keeper::join);
    start("timed-joiner", () -> keeper.join(3_600_000));

    Lock leaked = new ReentrantLock();
    Thread careless = start("careless", leaked::lock);
    while (careless.isAlive()) Thread.yield();
    start("orphan", leaked::lock);
  }

  static void signals() {
    Object mailbox = new Mailbox();
    Thread notified = start("notified", () -> holding(mailbox, mailbox::wait));
    while (notified.getState() != Thread.State.WAITING) Thread.yield();
    start("notifier", () -> holding(mailbox, () -> {
      mailbox.notify();
      rest();
    }));
    Object empty = new Mailbox();
    start("waiter", () -> holding(empty, empty::wait));
    Lock lock = new ReentrantLock();
    start("condition", () -> holding(lock, lock.newCondition()::await));
    start("queue", new LinkedBlockingQueue<String>()::take);
    start("latch", new CountDownLatch(1)::await);
    start("semaphore", new Semaphore(0)::acquire);
    start("promise", new CompletableFuture<String>()::get);
    FutureTask<String> task = new FutureTask<>(new SynchronousQueue<String>()::take);
    settle("computer", task::run);
    start("future", task::get);
  }

  static void busy() {
    Object[] locks = {new Account(), new ReentrantLock(), new Account(), new ReentrantReadWriteLock().writeLock()};
    for (int index = 0; index < 6; index++) {
      start("busy-" + index, () -> {
        for (ThreadLocalRandom random = ThreadLocalRandom.current();;) {
          int outer = random.nextInt(3);
          Object inner = locks[random.nextInt(outer + 1, 4)];
          holding(locks[outer], () -> holding(inner, () -> {
            garbage = new byte[20_000];
            LockSupport.parkNanos(200_000);
          }));
        }
      });
    }
  }

  public static void main(String[] arguments) throws Exception {
    List<String> modes = Arrays.asList(arguments);
    if (modes.contains("virtual")) {
      Object builder = Thread.class.getMethod("ofVirtual").invoke(null);
      factory = (ThreadFactory) Class.forName("java.lang.Thread$Builder").getMethod("factory").invoke(builder);
    }
    if (modes.contains("busy")) {
      busy();
    } else if (modes.contains("classes")) {
      start("prices", () -> Prices.load());
      start("taxes", () -> Taxes.load());
    } else {
      locks();
      signals();
      Thread named = new Named();
      named.setName("a-name-that-is-longer-than-the-kernel's-\u540d\u524d");
      named.start();
      threads.forEach(Tangle::await);
      // So that objects have moved, and some references still say where they were.
      if (modes.contains("collect")) System.gc();
    }
    System.out.println("ready");
    rest();
  }
}
