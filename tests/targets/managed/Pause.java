import java.io.File;

// Steady work beside a large heap. Once the file that is its argument exists, it collects that heap, and prints when
// that began and ended, in seconds since 1970.
public class Pause {
  static Object[] kept;
  static volatile long sink;

  static void serve() throws InterruptedException {
    for (int step = 0; step < 20_000; ++step) sink += step;
    Thread.sleep(1);
  }

  public static void main(String[] arguments) throws InterruptedException {
    for (int index = 0; index < 5_000_000; ++index) kept = new Object[] {kept};
    System.gc();
    final File request = new File(arguments[0]);
    System.out.println("ready");
    while (!request.exists()) serve();
    final long start = System.currentTimeMillis();
    System.gc();
    final long end = System.currentTimeMillis();
    System.out.println(start / 1e3 + " " + end / 1e3);
    while (true) serve();
  }
}
