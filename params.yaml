# The toy competitions are model-written samples, and their scores mean nothing.
# `foldwise add` appends yours; docs/params.md lists every key.
competitions:
  toy-questions:
    source: samples/toy-questions
    submission: submissions/toy-questions.csv
    metric: f1
    data:
      layout: table
      task: binary
      train: train.csv
      test: test.csv
      sample: sample_submission.csv
      id: qid
      text: [question_text]
      target: [target]
      header: [qid, prediction]
      answers: [prediction]
      labels: ["0", "1"]
      english: true
    validation:
      folds: 3
    blend: {}
  toy-stance:
    source: samples/toy-stance
    submission: submissions/toy-stance.csv
    metric: fnc
    data:
      layout: fnc-1
      task: multiclass
      train: train_stances.csv
      test: competition_test_stances.csv
      text: [Headline, articleBody]
      labels: [agree, disagree, discuss, unrelated]
    validation:
      folds: 3
    blend: {}
  toy-spans:
    source: samples/toy-spans
    submission: submissions/toy-spans.tsv
    metric: span-f1
    data:
      layout: propaganda
      task: spans
      train: train-articles
      test: test-articles
      dev: dev-articles
    validation:
      folds: 3
    blend: {}

runs:
  toy-questions-linear:
    competition: toy-questions
    model: linear
  toy-questions-cleaned:
    competition: toy-questions
    like: toy-questions-linear
    clean: [contractions, misspellings, special, lower, digits]
  toy-questions-lstm-gru:
    competition: toy-questions
    model: lstm-gru
    clean: [contractions, misspellings, special, lower, digits]
    hidden: 32
    epochs: 10
    batch_size: 16
    learning_rate: 0.003
  toy-questions-gbm:
    competition: toy-questions
    model: gbm
    inputs: [toy-questions-linear]
    trees: 100
    random_splits: true
  toy-questions-minilm:
    competition: toy-questions
    model: transformer
    encoder: sentence-transformers/all-MiniLM-L6-v2
    learning_rate: 0.0001
    epochs: 3
    batch_size: 16
    max_length: 256
    train_embeddings: false
  toy-stance-gbm:
    competition: toy-stance
    model: gbm
    random_splits: true
    trees: 50
    learning_rate: 0.2
  toy-stance-stance:
    competition: toy-stance
    model: gbm
    random_splits: true
    trees: 100
    gate: [toy-stance-gbm]
    gate_label: unrelated
    gate_threshold: 0.1
  toy-stance-linear:
    competition: toy-stance
    model: linear
    strength: 0.1
    bayes: 0.0
    characters: 0
    gate: [toy-stance-gbm]
    gate_label: unrelated
    gate_threshold: 0.1
  toy-stance-minilm:
    competition: toy-stance
    model: transformer
    encoder: sentence-transformers/all-MiniLM-L6-v2
    learning_rate: 0.0001
    epochs: 3
    batch_size: 16
    max_length: 96
    train_embeddings: false
    long_text: best-sentences
    gate: [toy-stance-gbm]
    gate_label: unrelated
    gate_threshold: 0.1
  toy-spans-linear:
    competition: toy-spans
    model: linear
    strength: 0.05
    steps: 20
  toy-spans-gbm:
    competition: toy-spans
    model: gbm
    inputs: [toy-spans-linear]
    trees: 40
    learning_rate: 0.1
    min_leaf: 300
  toy-spans-minilm:
    competition: toy-spans
    model: transformer
    encoder: sentence-transformers/all-MiniLM-L6-v2
    learning_rate: 0.0001
    epochs: 3
    batch_size: 8
    max_length: 192
    train_embeddings: false
