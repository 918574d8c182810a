import java.io.File;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;

// Once the file that is its argument exists, it makes garbage and collects it. Then it prints what each of the VM's
// own beans has counted meanwhile, as "name,count,milliseconds", and "done".
public class Collect {
  static final Object[] kept = new Object[20_000];

  static long[] count(GarbageCollectorMXBean bean) {
    return new long[] {bean.getCollectionCount(), bean.getCollectionTime()};
  }

  public static void main(String[] arguments) throws InterruptedException {
    GarbageCollectorMXBean[] beans = ManagementFactory.getGarbageCollectorMXBeans().toArray(new GarbageCollectorMXBean[0]);
    System.gc();
    System.out.println("ready");
    for (File request = new File(arguments[0]); !request.exists();) Thread.sleep(10);
    long[][] before = new long[beans.length][];
    for (int index = 0; index < beans.length; ++index) before[index] = count(beans[index]);
    for (int index = 0; index < 1_500_000; ++index) kept[index % kept.length] = new byte[200];
    System.gc();
    Thread.sleep(200);
    for (int index = 0; index < beans.length; ++index) {
      long[] now = count(beans[index]);
      System.out.println(beans[index].getName() + "," + (now[0] - before[index][0]) + "," + (now[1] - before[index][1]));
    }
    System.out.println("done");
    Thread.sleep(3_600_000);
  }
}
