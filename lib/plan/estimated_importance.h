// Importance for matrices that no imatrix covers, worked out from the model itself.
//
// A matrix that follows a norm sees gain * x + bias, where x has unit mean square. So the gains tell which columns
// meet large inputs. This matters most for the output head, which calibration leaves out.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "formats/imatrix.h"
#include "formats/string_index.h"
#include "lib/source/source.h"

namespace quantlane {

class ImportanceEstimator {
public:
    using Values = std::shared_ptr<const std::vector<float>>;

    ImportanceEstimator(const Source& source, const Imatrix* imatrix);

    // A value for each column, which serves all of the tensor's experts. Null if no norm is known to precede it.
    Values estimate(const TensorInfo& tensor);

private:
    [[nodiscard]] Values estimate_head(std::size_t length) const;
    [[nodiscard]] std::vector<float> squared_gains(const std::string& norm, std::size_t length) const;
    [[nodiscard]] std::vector<float> read_vector(const std::string& name, std::size_t length) const;

    const Source* source_;
    const Imatrix* imatrix_;
    StringIndex names_;  // Of the source's tensors.
    std::map<std::pair<std::string, std::size_t>, Values> by_norm_and_length_;
};

}  // namespace quantlane
