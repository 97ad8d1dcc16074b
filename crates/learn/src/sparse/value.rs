//! The sparse network's value head: a small ReLU layer, and a linear skip past it.

use tch::{Kind, Tensor};

use crate::Parameters;

pub(super) struct ValueHead {
    /// The hidden layer's weight and bias, the output layer's, and the skip's weight.
    pub tensors: [Tensor; 5],
}

impl ValueHead {
    pub fn new(parameters: &mut Parameters, width: usize, hidden: usize) -> Self {
        let tensors = [
            parameters.add("value.hidden.weight", &[hidden, width], 0.0, (width as f32).sqrt().recip()),
            parameters.add("value.hidden.bias", &[hidden], 0.1, 0.0),
            parameters.add("value.output.weight", &[3, hidden], 0.0, 0.1),
            parameters.add("value.output.bias", &[3], 0.0, 0.0),
            parameters.add("value.skip.weight", &[3, width], 0.0, 0.01),
        ];
        Self { tensors }
    }

    /// The same weights, as leaves for another thread's autograd.
    pub fn share(&self) -> Self {
        Self { tensors: self.tensors.each_ref().map(|tensor| tensor.detach().set_requires_grad(true)) }
    }

    /// The log-probabilities of win, draw and loss, with a column for each row of `trunk`. libtorch vectorises along
    /// rows, which is why they run over the samples and not over the three outcomes.
    pub fn log_probabilities(&self, trunk: &Tensor) -> Tensor {
        let [hidden, hidden_bias, output, output_bias, skip] = &self.tensors;
        // The trunk is by far the largest operand, so the hidden layer and the skip share one pass over it.
        let both = Tensor::cat(&[hidden, skip], 0).mm(&trunk.tr());
        let parts = both.split_with_sizes([hidden.size()[0], 3], 0);
        let activations = (&parts[0] + hidden_bias.unsqueeze(1)).relu();
        (&parts[1] + output_bias.unsqueeze(1)).addmm(output, &activations).log_softmax(0, Kind::Float)
    }

    /// The cross-entropy with a row of `labels` for each row of `trunk`, summed over them.
    pub fn total_loss(&self, trunk: &Tensor, labels: &Tensor) -> Tensor {
        -(self.log_probabilities(trunk) * labels.tr()).sum(Kind::Float)
    }
}
