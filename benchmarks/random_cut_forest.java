// The peer's side of random_cut_forest.py. Arguments: a variant, then a width and a file of
// doubles for each series. Writes FILE.out: score, grade and CPU seconds so far, for each row.

import com.amazon.randomcutforest.RandomCutForest;
import com.amazon.randomcutforest.config.TransformMethod;
import com.amazon.randomcutforest.parkservices.ThresholdedRandomCutForest;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Function;

class Peer {
    static final int TREES = 50, SHINGLE = 8;

    static Function<double[], double[]> thresholded(int width, boolean forPaging) {
        var builder = ThresholdedRandomCutForest.builder().dimensions(width * SHINGLE)
                .shingleSize(SHINGLE).internalShinglingEnabled(true).numberOfTrees(TREES)
                .randomSeed(0);
        if (forPaging) {
            builder.transformMethod(TransformMethod.NORMALIZE).autoAdjust(true).alertOnce(true);
        }
        var forest = builder.build();
        return row -> {
            var result = forest.process(row, 0);
            return new double[] {result.getRCFScore(), result.getAnomalyGrade()};
        };
    }

    static Function<double[], double[]> plain(int width) {
        var forest = RandomCutForest.builder().dimensions(width).numberOfTrees(TREES)
                .randomSeed(0).build();
        return row -> {
            double score = forest.getAnomalyScore(row);
            forest.update(row);
            return new double[] {score, 0};
        };
    }

    public static void main(String[] arguments) throws Exception {
        var clock = ManagementFactory.getThreadMXBean();
        for (int at = 1; at < arguments.length; at += 2) {
            int width = Integer.parseInt(arguments[at]);
            var values = ByteBuffer.wrap(Files.readAllBytes(Path.of(arguments[at + 1]))).asDoubleBuffer();
            var results = ByteBuffer.allocate(values.remaining() / width * 3 * Double.BYTES);
            var judge = arguments[0].equals("plain") ? plain(width)
                    : thresholded(width, arguments[0].equals("paging"));
            while (values.hasRemaining()) {
                double[] row = new double[width];
                values.get(row);
                double[] result = judge.apply(row);
                results.putDouble(result[0]).putDouble(result[1]);
                results.putDouble(clock.getCurrentThreadCpuTime() / 1e9);
            }
            Files.write(Path.of(arguments[at + 1] + ".out"), results.array());
        }
    }
}
