// Row-major matrices of floats.
#pragma once

#include <cstddef>
#include <new>
#include <span>
#include <vector>

namespace quantlane::model {

// Part of a matrix that something else owns.
template <class Number>
struct BasicView {
    Number* data = nullptr;
    std::size_t rows = 0;
    std::size_t columns = 0;
    std::size_t stride = 0;  // From one row to the next.

    [[nodiscard]] std::span<Number> row(std::size_t index) const { return {data + index * stride, columns}; }
    [[nodiscard]] BasicView row_range(std::size_t first, std::size_t count) const {
        return {data + first * stride, count, columns, stride};
    }
    [[nodiscard]] BasicView column_range(std::size_t first, std::size_t count) const {
        return {data + first, rows, count, stride};
    }
    operator BasicView<const Number>() const { return {data, rows, columns, stride}; }
};

using View = BasicView<float>;
using ConstView = BasicView<const float>;

// Eigen splits some loops where the address becomes aligned. If every matrix starts on a cache line, the order of a
// sum does not depend on where the allocator put it.
template <class T>
struct LineAllocator {
    using value_type = T;
    static constexpr std::align_val_t line{64};

    LineAllocator() = default;
    template <class Other>
    explicit LineAllocator(const LineAllocator<Other>& /*other*/) {}

    T* allocate(std::size_t count) { return static_cast<T*>(::operator new(count * sizeof(T), line)); }
    void deallocate(T* memory, std::size_t /*count*/) { ::operator delete(memory, line); }
    bool operator==(const LineAllocator&) const = default;
};

class Matrix {
public:
    Matrix() = default;
    // Of zeros.
    Matrix(std::size_t rows, std::size_t columns) { resize(rows, columns); }

    // Keeps its memory if that is enough. The values are unspecified afterwards.
    View resize(std::size_t rows, std::size_t columns) {
        if (rows * columns > values_.size()) {
            values_ = Values();
            values_.resize(rows * columns);
        }
        rows_ = rows;
        columns_ = columns;
        return view();
    }

    [[nodiscard]] std::size_t rows() const { return rows_; }
    [[nodiscard]] std::size_t columns() const { return columns_; }
    [[nodiscard]] View view() { return {values_.data(), rows_, columns_, columns_}; }
    [[nodiscard]] ConstView view() const { return {values_.data(), rows_, columns_, columns_}; }
    [[nodiscard]] std::span<float> row(std::size_t index) { return view().row(index); }
    [[nodiscard]] std::span<const float> row(std::size_t index) const { return view().row(index); }
    [[nodiscard]] std::span<float> values() { return {values_.data(), rows_ * columns_}; }
    [[nodiscard]] std::span<const float> values() const { return {values_.data(), rows_ * columns_}; }

private:
    using Values = std::vector<float, LineAllocator<float>>;

    Values values_;
    std::size_t rows_ = 0;
    std::size_t columns_ = 0;
};

}  // namespace quantlane::model
