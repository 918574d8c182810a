// `java Shop LIBRARY MODE` runs one workload until SIGUSR2. LIBRARY is built from java_bridge.c.
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodHandles.Lookup;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.LongUnaryOperator;

public class Shop {
  static long sink;

  static native void ready();
  static native boolean finishing();
  static native int nudges();
  // Spins for a while, and then calls `calledBack`.
  static native void throughNative();

  static void repeat(Runnable work) {
    work.run();
    ready();
    while (!finishing()) work.run();
  }

  public static void main(String[] arguments) throws Exception {
    System.load(arguments[0]);
    switch (arguments[1]) {
      case "split": repeat(Split::serve); break;
      case "mixed": repeat(Shop::mixed); break;
      case "churn": repeat(Churn::round); break;
      case "threads": namedThreads(); break;
      case "gauge": Gauge.report(); break;
      default: System.exit(2); break;
    }
  }

  static void calledBack() { sink += Split.spin(20_000); }

  static void library() {
    Map<String, Integer> counts = new HashMap<>();
    for (int number = 0; number < 300; ++number) counts.merge("key" + number * 7919 % 101, 1, Integer::sum);
    sink += counts.keySet().stream().sorted().mapToInt(String::hashCode).sum();
  }

  static void mixed() {
    throughNative();
    library();
  }

  static void namedThreads() throws InterruptedException {
    for (String side : new String[] {"north", "south"})
      new Thread(() -> { while (!finishing()) Split.serve(); }, "Order processor " + side).start();
    ready();
  }

  // `parse` takes 60% of the time, `render` 30% and `store` 10%.
  static class Split {
    static long spin(long rounds) {
      long value = sink | 3;
      for (long round = 0; round < rounds; ++round) value = value * value * value * value * value;
      return value;
    }

    static void parse() { sink += spin(60_000); }
    static void render() { sink += spin(30_000); }
    static void store() { sink += spin(10_000); }

    static void serve() {
      parse(); // line of the call
      render();
      store();
    }
  }

  // Each copy of this class is compiled for the one operator that it has seen, and then shown another.
  public static class Victim implements Runnable {
    static long apply(LongUnaryOperator operator) {
      long value = 1;
      for (int round = 0; round < 3000; ++round) value = operator.applyAsLong(value);
      return value;
    }

    public void run() {
      for (int round = 0; round < 600; ++round) sink += apply(round < 500 ? Churn.TRIPLE : Churn.MIX);
    }
  }

  // Makes garbage, and code that is deoptimised and unloaded.
  static class Churn {
    static final LongUnaryOperator TRIPLE = value -> value * 3;
    static final LongUnaryOperator MIX = value -> value ^ value >>> 3;
    static final List<long[]> kept = new ArrayList<>();
    static int rounds;

    static void allocate() {
      for (int index = 0; index < 20_000; ++index) kept.add(new long[index % 64]);
      if (kept.size() > 200_000) kept.clear();
    }

    // Hidden classes came with JDK 15, in place of anonymous ones.
    static Class<?> define(byte[] code) throws ReflectiveOperationException {
      try {
        Object options = Array.newInstance(Class.forName(Lookup.class.getName() + "$ClassOption"), 0);
        Method define = Lookup.class.getMethod("defineHiddenClass", byte[].class, boolean.class, options.getClass());
        return ((Lookup) define.invoke(MethodHandles.lookup(), code, true, options)).lookupClass();
      } catch (ClassNotFoundException absent) {
        Field unsafe = Class.forName("sun.misc.Unsafe").getDeclaredField("theUnsafe");
        unsafe.setAccessible(true);
        Method define = unsafe.getType().getMethod("defineAnonymousClass", Class.class, byte[].class, Object[].class);
        return (Class<?>) define.invoke(unsafe.get(null), Shop.class, code, null);
      }
    }

    static void deoptimise() {
      try {
        byte[] code = Files.readAllBytes(Paths.get(System.getProperty("java.class.path"), "Shop$Victim.class"));
        ((Runnable) define(code).getConstructor().newInstance()).run();
      } catch (java.io.IOException | ReflectiveOperationException error) {
        throw new IllegalStateException(error);
      }
    }

    static void round() {
      allocate();
      deoptimise();
      if (++rounds % 16 == 0) System.gc();
    }
  }

  // As tests/bench/gauge.c.
  static class Gauge {
    static double measure() {
      long start = System.nanoTime(), last = start, lost = 0;
      for (int seen = 0; !finishing();) {
        long time = System.nanoTime();
        if (time - last > 1000) lost += time - last;
        last = time;
        if (nudges() == seen) continue;
        seen = nudges();
        start = time;
        lost = 0;
      }
      return (double) lost / (last - start);
    }

    static double descend(int levels) { return levels > 0 ? descend(levels - 1) : measure(); }

    static void report() {
      ready();
      System.out.println(String.format(Locale.ROOT, "%f", descend(20)));
    }
  }
}
