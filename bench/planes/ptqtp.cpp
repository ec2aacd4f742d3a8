#include "bench/planes/ptqtp.h"

#include <cmath>

#include <Eigen/Cholesky>

namespace quantlane {
namespace {

constexpr int rounds = 50;
constexpr double first_ridge = 1e-8;
constexpr double worst_condition = 1e12;

// Every combination of trits, one in each column.
Eigen::MatrixXd all_combinations(int planes) {
    Eigen::MatrixXd combinations(planes, std::lround(std::pow(3, planes)));
    for (Eigen::Index column = 0; column < combinations.cols(); ++column) {
        for (Eigen::Index plane = 0, rest = column; plane < planes; ++plane, rest /= 3) {
            combinations(plane, column) = static_cast<double>(rest % 3 - 1);
        }
    }
    return combinations;
}

Eigen::VectorXd fit_group(const Eigen::VectorXd& weights, const Eigen::MatrixXd& combinations) {
    const Eigen::Index planes = combinations.rows();
    const Eigen::VectorXd signs = weights.unaryExpr([](double weight) { return weight < 0 ? -1.0 : 1.0; });
    Eigen::MatrixXd trits = signs.transpose().replicate(planes, 1);
    Eigen::VectorXd scales;
    double ridge = first_ridge;
    for (int round = 0; round < rounds; ++round) {
        const Eigen::MatrixXd gram = trits.lazyProduct(trits.transpose());
        const auto damped = [&] { return (gram + ridge * Eigen::MatrixXd::Identity(planes, planes)).eval().llt(); };
        if (const double condition = 1 / damped().rcond(); condition > worst_condition) {
            ridge = std::min(ridge * std::sqrt(condition / worst_condition), 1.0);
        }
        scales = damped().solve(trits.lazyProduct(weights).eval());

        const Eigen::ArrayXd sums = combinations.transpose().lazyProduct(scales);
        for (Eigen::Index i = 0; i < weights.size(); ++i) {
            Eigen::Index nearest = 0;
            (sums - weights[i]).abs().minCoeff(&nearest);
            trits.col(i) = combinations.col(nearest);
        }
    }
    return trits.transpose().lazyProduct(scales.cast<Eigen::half>().cast<double>().eval());
}

}  // namespace

std::vector<float> ptqtp(std::span<const float> weights, int planes, int group) {
    const Eigen::MatrixXd combinations = all_combinations(planes);
    std::vector<float> decoded(weights.size());
    for (std::size_t first = 0; first < weights.size(); first += group) {
        Eigen::VectorXf::Map(&decoded[first], group) =
            fit_group(Eigen::VectorXf::Map(&weights[first], group).cast<double>(), combinations).cast<float>();
    }
    return decoded;
}

}  // namespace quantlane
